import { randomUUID } from 'node:crypto';

import type { IDataObject, IExecuteFunctions, INodeExecutionData } from 'n8n-workflow';

import { MemoryError } from '../../core/errors';
import type { Patience } from '../../core/gate/burst';
import type { Incoming } from '../../core/gate/gate';
import type { Arrival } from '../../core/gate/state';
import { asArray, asObject, type JsonObject } from '../../core/json';
import { framesOf } from '../shared/host/frame';
import { asWords } from '../shared/host/prompt';
import { numberWithin, sizedParameter } from '../shared/parameters';
import { isFixed, refuseUnevaluatedCode } from '../shared/session-key/fixed-text';
import { resolveText } from '../shared/session-key/template';
import { MAX_WAIT_SECONDS } from './properties';

/** As milliseconds this is 1973, and as seconds the year 5138. */
const LEAST_MILLISECONDS = 1e11;

function sentAtOf(given: unknown): number | undefined {
	if ((given ?? '') === '') return undefined;
	const number = Number(given);
	if (Number.isFinite(number)) return number < LEAST_MILLISECONDS ? number * 1000 : number;
	const date = typeof given === 'string' ? Date.parse(given) : NaN;
	if (Number.isFinite(date)) return date;
	throw new MemoryError(
		`Timestamp ${JSON.stringify(given).slice(0, 60)} is not a time`,
		'Use a date such as 2026-03-04T13:00:00Z, or seconds or milliseconds since 1970.',
	);
}

/** An ID that many messages share would make all but one of them duplicates. */
function messageIdOf(ctx: IExecuteFunctions, itemIndex: number): string | undefined {
	const raw = ctx.getNode().parameters.messageId;
	const id = resolveText('Message ID', raw, framesOf(ctx).at(itemIndex), { optional: 'ifEmpty' });
	if (!id || !isFixed(raw)) return id || undefined;
	throw new MemoryError(
		'Message ID is fixed text, so every message would count as a duplicate',
		"Drag in the field that holds the platform's ID for the message, or leave it empty.",
	);
}

/** Retry On Fail brings the very same items again. */
const tokens = new WeakMap<object, string>();

function tokenOf(item: object): string {
	const token = tokens.get(item) ?? randomUUID();
	tokens.set(item, token);
	return token;
}

/** Gives undefined for an item that holds no message. */
export function incomingOf(ctx: IExecuteFunctions, itemIndex: number): Incoming | undefined {
	refuseUnevaluatedCode('Text', ctx.getNode().parameters.text);
	const text = asWords(sizedParameter(ctx, 'text', itemIndex, ''));
	const item = ctx.getInputData()[itemIndex];
	if (!item || text === undefined) return undefined;
	return {
		token: tokenOf(item),
		text,
		messageId: messageIdOf(ctx, itemIndex),
		sentAt: sentAtOf(sizedParameter(ctx, 'options.timestamp', itemIndex, '')),
		fields: item.json,
	};
}

export function patienceOf(ctx: IExecuteFunctions, itemIndex: number): Patience {
	const ms = (name: string, label: string) =>
		1000 * numberWithin(sizedParameter(ctx, name, itemIndex), { label, max: MAX_WAIT_SECONDS });
	return { quietMs: ms('quietPeriod', 'Quiet Period'), maxWaitMs: ms('maxWait', 'Max Wait') };
}

/** WhatsApp's items have `messages` of their own, and a key such as `messages[0].from` must hold. */
function ownFields(fields: JsonObject): IDataObject {
	return { ...asObject(asArray(fields.messages)[0]), ...fields } as IDataObject;
}

/** `item` is the one that leaves. It never went through the store, so it is whole. */
export function burstFields(burst: Arrival[], item: INodeExecutionData): IDataObject {
	return {
		chatInput: burst.map(({ text }) => text).join('\n'),
		messages: burst.map(({ token, fields }) =>
			ownFields(token === tokenOf(item) ? item.json : fields),
		),
	};
}
