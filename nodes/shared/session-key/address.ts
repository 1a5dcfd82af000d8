import type { INode } from 'n8n-workflow';

import { asObject } from '../../../core/json';
import type { NodeContext } from '../parameters';
import { runningNode } from './engine';
import { type Frame, framesOf } from './frame';
import { isFixed, mentionsModel, refusal, resolveText } from './template';

/** Whose data, and where: everything that must not differ between the rounds of one run. */
export interface Address {
	key: string;
	namespace: string;
	/** The table or the key prefix. */
	place: string;
}

export interface AddressSpec {
	label: string;
	/** As typed. Missing for the Chat Trigger's session ID. */
	key?: { raw: unknown };
	place?: { label: string; raw: unknown };
}

const SESSION_ID = '={{ $json.sessionId }}';

/** As n8n's own nodes spell it, except that other scripts' letters and digits are kept. */
function namespaceFromName(name: string): string {
	return name.replace(/[^\p{L}\p{N}\p{M}_-]|[\uFE0F\u20E3]/gu, (other) => '_'.repeat(other.length));
}

function chatSessionId(ctx: NodeContext, frame: Frame): string {
	const given = frame.json.sessionId;
	if ((given ?? '') !== '' || frame.model?.fields.includes('sessionId')) {
		return resolveText('Session ID', SESSION_ID, frame);
	}
	const trigger = ctx.getChatTrigger();
	if (!trigger) {
		throw refusal('Session ID', SESSION_ID, {
			gave: `${given === '' ? 'empty text' : given === null ? 'null' : 'undefined'}, and the workflow has no Chat Trigger`,
			fix: 'Set Session ID to "Define Below", and enter a Session Key that identifies the user, such as {{ $json.message.from.id }} for Telegram.',
		});
	}
	const name = JSON.stringify(trigger.name).replaceAll('}', '\\u007d');
	return resolveText('Session ID', `={{ $(${name}).first().json.sessionId }}`, frame);
}

function addressIn(ctx: NodeContext, node: INode, spec: AddressSpec, frame: Frame): Address {
	const usesModel = mentionsModel(node.parameters);
	const setting = (label: string, raw: unknown) => {
		const asTyped = typeof raw === 'string' && isFixed(raw);
		return asTyped ? raw.replace(/^=/, '') : resolveText(label, raw, frame, usesModel);
	};
	const { namespace } = asObject(node.parameters.options);
	const byDefault = spec.key ? '' : namespaceFromName(node.name);
	return {
		key: spec.key
			? resolveText(spec.label, spec.key.raw, frame, usesModel)
			: chatSessionId(ctx, frame),
		namespace: namespace === undefined ? byDefault : setting('Namespace', namespace),
		place: spec.place ? setting(spec.place.label, spec.place.raw) : '',
	};
}

/** For callers that ask item by item. */
export function addressOfItem(ctx: NodeContext, spec: AddressSpec, itemIndex: number): Address {
	return addressIn(ctx, ctx.getNode(), spec, framesOf(ctx).at(itemIndex));
}

/** Agent 1 asks again for each item, and each check covers them all. */
const checkedRuns = new WeakMap<object, Set<string>>();

/** For callers that ask once and use the answer for every item, as agents do. */
export function addressOfRun(ctx: NodeContext, spec: AddressSpec): Address {
	const node = ctx.getNode();
	const frames = framesOf(ctx);
	const first = addressIn(ctx, node, spec, frames.at(0));
	const checked = checkedRuns.get(runningNode(ctx)) ?? new Set();
	for (let index = 1; index < frames.count && !checked.has(node.name); index++) {
		const other = addressIn(ctx, node, spec, frames.at(index));
		const part = (['key', 'namespace', 'place'] as const).find(
			(name) => first[name] !== other[name],
		);
		if (!part) continue;
		const { label, raw } = {
			key: { label: spec.label, raw: spec.key?.raw ?? SESSION_ID },
			namespace: { label: 'Namespace', raw: asObject(node.parameters.options).namespace },
			place: { label: '', raw: '', ...spec.place },
		}[part];
		const [a, b] = [first, other].map((address) => address[part].slice(0, 60));
		throw refusal(label, raw, {
			gave: `"${a}" for item 1 and "${b}" for item ${index + 1} of one agent run`,
			fix: "n8n would give all of them the first item's memory. Put a Loop Over Items node with batch size 1 before the agent.",
		});
	}
	checkedRuns.set(runningNode(ctx), checked.add(node.name));
	return first;
}

export function sharedKeyHint(spec: AddressSpec): string | undefined {
	if (!spec.key || !isFixed(spec.key.raw)) return undefined;
	return `${spec.label} is fixed text, so all users share it. That is fine for a test. For real users, use an expression such as {{ $json.userId }}.`;
}
