import { randomUUID } from 'node:crypto';

import type { IDataObject, IExecuteFunctions, INodeExecutionData } from 'n8n-workflow';

import type { Incoming } from '../../core/features/gate/arrive';
import type { WaitTimes } from '../../core/features/gate/burst';
import type { Arrival } from '../../core/features/gate/state';
import { escapeNotices } from '../../core/messages/notices';
import { MemoryError } from '../../core/util/errors';
import { asArray, asObject, type JsonObject } from '../../core/util/json';
import { inputItemsOf } from '../shared/host/input-items';
import { executionState, runIndexOf } from '../shared/host/internals';
import { nonBlankText } from '../shared/host/prompt';
import { uploadsOf } from '../shared/host/uploads';
import { MAX_SECONDS, numberWithin, readNumber, readSizedParameter } from '../shared/parameters';
import {
	fieldNameIn,
	isFixed,
	refuseFixedText,
	refuseUnevaluatedCode,
} from '../shared/session-key/fixed-text';
import { resolveText } from '../shared/session-key/template';
import type { Part } from './channel';
import { burstFiles, collectFiles } from './files';
import { MAX_WAIT_SECONDS, TAKE_OVER_SECONDS } from './properties';

/**
 * Smaller timestamps are read as seconds. This value is the year 1973 in milliseconds, and the year 5138 in
 * seconds.
 */
const LEAST_MILLISECONDS = 1e11;

const MAX_LABEL_CHARS = 200;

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

/** A fixed Message ID is refused, because every message after the first would count as a duplicate. */
function messageIdOf(ctx: IExecuteFunctions, itemIndex: number): string | undefined {
	const raw = ctx.getNode().parameters.messageId;
	const id = resolveText('Message ID', raw, inputItemsOf(ctx).at(itemIndex), {
		optional: 'ifEmpty',
	});
	if (!id || !isFixed(raw)) return id || undefined;
	throw new MemoryError(
		'Message ID is fixed text, so every message would count as a duplicate',
		"Drag in the field that holds the platform's ID for the message, or leave it empty.",
	);
}

/**
 * Identifies an item across Retry On Fail and n8n's Retry. Both run the node again under the same run index,
 * and with the state that it had.
 */
function tokenOf(ctx: IExecuteFunctions, { itemIndex, partIndex }: Part): string {
	const state = executionState(ctx);
	const prefix = typeof state.tokenPrefix === 'string' ? state.tokenPrefix : randomUUID();
	state.tokenPrefix = prefix;
	return `${prefix}.${runIndexOf(ctx)}.${itemIndex}.${partIndex}`;
}

/** A label such as "photo", reduced to one short line. */
function attachmentOf(ctx: IExecuteFunctions, { itemIndex, event }: Part): string | undefined {
	const given = readSizedParameter(ctx, 'options.attachment', itemIndex, event?.attachment ?? '');
	if (!given) return undefined;
	if (typeof given !== 'string') return 'attachment';
	return (
		given
			.replace(/[[\]\s]+/g, ' ')
			.trim()
			.slice(0, MAX_LABEL_CHARS)
			.toWellFormed() || undefined
	);
}

export function textOf(ctx: IExecuteFunctions, itemIndex: number): string | undefined {
	const { direction, text } = ctx.getNode().parameters;
	// A reply may be a fixed sentence, but a customer's message cannot be.
	if (direction === 'reply') refuseUnevaluatedCode('Text', text);
	else refuseFixedText('Text', text);
	const mistake = fieldNameIn('Text', text, () => ctx.getInputData()[itemIndex]?.json);
	if (mistake) throw mistake;
	return nonBlankText(readSizedParameter(ctx, 'text', itemIndex, ''));
}

/** Stands for the words of a message that is only a file. */
function kindOfFile({ binary = {} }: INodeExecutionData): string | undefined {
	const [file] = Object.values(binary);
	return file && (/^(?:image|audio|video)(?=\/)/.exec(file.mimeType)?.[0] ?? 'file');
}

/** Returns undefined for a part that holds no message. */
export async function readIncoming(
	ctx: IExecuteFunctions,
	part: Part,
): Promise<Incoming | undefined> {
	const { itemIndex, item, event } = part;
	const words = textOf(ctx, itemIndex) ?? event?.text;
	const attachment = attachmentOf(ctx, part) ?? (words ? undefined : kindOfFile(item));
	const lines = [attachment && escapeNotices(`[${attachment}]`), words].filter(Boolean);
	if (lines.length === 0) return undefined;
	const takesInlineMedia = 'attachment' in asObject(ctx.getNode().parameters.options);
	const timestamp = readSizedParameter(ctx, 'options.timestamp', itemIndex, event?.sentAt ?? '');
	return {
		token: tokenOf(ctx, part),
		text: lines.join('\n'),
		messageId: messageIdOf(ctx, itemIndex) ?? event?.id,
		sentAt: sentAtOf(timestamp),
		originalSentAt: sentAtOf(event?.originalSentAt),
		fields: item.json,
		attachment,
		uploads: await uploadsOf(ctx, item),
		files: await collectFiles(ctx, itemIndex, item, takesInlineMedia),
	};
}

/** For how long a message from the business's number pauses the bot. Undefined for a customer's. */
export function readTakeOverSeconds(ctx: IExecuteFunctions, itemIndex: number): number | undefined {
	const given = readSizedParameter(ctx, 'options.fromBusiness', itemIndex, false) ?? false;
	const word =
		typeof given === 'object' ? '?' : JSON.stringify(given).replaceAll('"', '').toLowerCase();
	if (['', 'false', '0'].includes(word)) return undefined;
	if (!['true', '1'].includes(word)) {
		throw new MemoryError(
			`From Business is ${JSON.stringify(given).slice(0, 60)}`,
			'Use an expression that gives true or false, such as {{ $json.body.data.key.fromMe }}.',
		);
	}
	const rule = { label: 'Take Over For', fallback: TAKE_OVER_SECONDS, max: MAX_SECONDS };
	return readNumber(ctx, itemIndex, { name: 'options.takeOverFor', ...rule });
}

export function readWaitTimes(ctx: IExecuteFunctions, itemIndex: number): WaitTimes {
	const ms = (name: string, label: string) =>
		1000 * numberWithin(readSizedParameter(ctx, name, itemIndex), { label, max: MAX_WAIT_SECONDS });
	return { quietMs: ms('quietPeriod', 'Quiet Period'), maxWaitMs: ms('maxWait', 'Max Wait') };
}

/**
 * The gate's `messages` field replaces the one in WhatsApp's items. The original's fields are copied in, so
 * that a key such as `messages[0].from` still works.
 */
function ownFields(fields: JsonObject): IDataObject {
	return { ...asObject(asArray(fields.messages)[0]), ...fields } as IDataObject;
}

/**
 * Builds the output item for a burst. `item` is the current input item, and is used in place of its stored
 * copy, which may be shortened.
 */
export function withBurst(
	item: INodeExecutionData,
	burst: Arrival[],
	ownToken: string | undefined,
): INodeExecutionData {
	const { binary, attachments } = burstFiles(burst, ownToken);
	const json = {
		...item.json,
		chatInput: burst.map(({ text }) => text).join('\n'),
		messages: burst.map(({ token, fields }) => ownFields(token === ownToken ? item.json : fields)),
		...(attachments.length > 0 && { attachments }),
	};
	const hasFiles = Object.keys(binary).length > 0;
	return { ...item, json, ...(hasFiles && { binary: { ...binary, ...item.binary } }) };
}
