import { MemoryError } from '../../../core/util/errors';
import { asObject } from '../../../core/util/json';
import { SIZE_LIMITS, withinLimit } from '../../../core/util/size-limits';
import { type InputItem, inputItemsOf } from '../host/input-items';
import { type NodeContext, ownNode, runningNode } from '../host/internals';
import { isToolTest } from '../host/outer-agent';
import { isFixed, refuseUnevaluatedCode } from './fixed-text';
import { type ChannelChat, chatOfItem, defaultKeyAdvice, keyFromTrigger } from './from-trigger';
import { mentionsModel, refusal, resolveText, type Rules } from './template';
import { resolveUserKey, type UserKeyRules } from './user-key';

/**
 * Says whose data a memory uses, and where it is stored. It must not change between the rounds of one run.
 */
export interface Address {
	/** Empty only where the spec says that no key is needed. */
	key: string;
	namespace: string;
	/** The table or the key prefix. */
	place: string;
	/** The User Key, which identifies a person across conversations. It is missing for an anonymous visitor. */
	user?: string;
	userWarning?: string;
	/** The chat on Telegram, WhatsApp or Slack, if the default Session ID has found one. */
	chat?: ChannelChat;
}

export interface AddressSpec {
	label: string;
	/** The unevaluated key. It is missing when the trigger decides. */
	key?: { raw: unknown };
	/** The node has the setting Session ID, and its caller works on the conversation or the user of an item. */
	knowsChannels?: boolean;
	/**
	 * The caller's override for the node's own key, which is then not evaluated. The namespace is unchanged.
	 */
	callersKey?: { raw: unknown };
	/** The caller works on no single conversation, so the key is not evaluated. */
	needsNoKey?: boolean;
	/** Keys are read from the item alone, even if one of the model's arguments has the same name as a field. */
	ignoresArguments?: boolean;
	/** Overrides the namespace that would be derived from the node's current name. */
	pinnedNamespace?: string;
	place?: { label: string; raw: unknown };
	user?: { raw: unknown } & Pick<UserKeyRules, 'optional' | 'isLiteral' | 'label'>;
}

const SESSION_ID = '={{ $json.sessionId }}';

/**
 * Derives a namespace as n8n's own nodes do, except that the letters and digits of other scripts are kept.
 */
export function namespaceFromName(name: string): string {
	return name.replace(/[^\p{L}\p{N}\p{M}_-]|[\uFE0F\u20E3]/gu, (other) => '_'.repeat(other.length));
}

function keyIn(
	ctx: NodeContext,
	spec: AddressSpec,
	input: InputItem,
	itemIndex: number,
	rules: Rules,
): string {
	if (spec.needsNoKey) return '';
	if (spec.callersKey) return resolveText(spec.label, spec.callersKey.raw, input, rules);
	try {
		return spec.key
			? resolveText(spec.label, spec.key.raw, input, rules)
			: keyFromTrigger(ctx, input, itemIndex);
	} catch (error) {
		const raw = spec.key?.raw ?? SESSION_ID;
		const needsInput = !isFixed(raw) && !mentionsModel(raw);
		if (needsInput && isToolTest(ctx)) {
			throw new MemoryError(
				`"Execute step" gives this tool no chat message to take its ${spec.label} from`,
				`The ${spec.label} may well be right. Test the tool through the chat, by asking the agent to use it.`,
			);
		}
		const advice = spec.key && spec.knowsChannels && defaultKeyAdvice(ctx, itemIndex);
		if (!advice || !(error instanceof MemoryError)) throw error;
		throw new MemoryError(error.message, `${advice} ${error.fix}`);
	}
}

function addressIn(
	ctx: NodeContext,
	spec: AddressSpec,
	given: InputItem,
	itemIndex: number,
): Address {
	const node = ownNode(ctx);
	const input = spec.ignoresArguments ? { ...given, model: undefined } : given;
	const rules = { nodeUsesModel: mentionsModel(node.parameters) };
	const setting = (label: string, raw: unknown) => {
		if (typeof raw !== 'string' || !isFixed(raw)) return resolveText(label, raw, input, rules);
		refuseUnevaluatedCode(label, withinLimit(label, raw, SIZE_LIMITS.other));
		return raw.replace(/^=/, '');
	};
	const { namespace } = asObject(node.parameters.options);
	const byDefault = spec.key ? '' : (spec.pinnedNamespace ?? namespaceFromName(node.name));
	const address: Address = {
		key: keyIn(ctx, spec, input, itemIndex, rules),
		namespace: namespace === undefined ? byDefault : setting('Namespace', namespace),
		place: spec.place ? setting(spec.place.label, spec.place.raw) : '',
	};
	if (spec.knowsChannels && !spec.key && !spec.callersKey)
		address.chat = chatOfItem(ctx, input, itemIndex);
	if (!spec.user) return { ...address, user: address.chat?.user?.key };
	return { ...address, ...resolveUserKey(spec.user.raw, input, { ...rules, ...spec.user }) };
}

/** The address for a caller that asks for the memory once for each item. */
export function addressOfItem(ctx: NodeContext, spec: AddressSpec, itemIndex: number): Address {
	return addressIn(ctx, spec, inputItemsOf(ctx).at(itemIndex), itemIndex);
}

/** The nodes whose keys were compared across a run's items, so that a tool's later calls skip that. */
const checkedRuns = new WeakMap<object, Set<string>>();

/**
 * The address for a caller that uses one memory for every item, as agents do. Items whose addresses differ
 * are refused.
 */
export function addressOfRun(ctx: NodeContext, spec: AddressSpec): Address {
	const node = ownNode(ctx);
	const inputs = inputItemsOf(ctx);
	const first = addressIn(ctx, spec, inputs.at(0), 0);
	const checked = checkedRuns.get(runningNode(ctx)) ?? new Set();
	for (let index = 1; index < inputs.count && !checked.has(node.name); index++) {
		const other = addressIn(ctx, spec, inputs.at(index), index);
		const part = (['key', 'namespace', 'place', 'user'] as const).find(
			(name) => first[name] !== other[name],
		);
		if (!part) continue;
		const { label, raw } = {
			key: { label: spec.key ? spec.label : 'Session ID', raw: spec.key?.raw },
			namespace: { label: 'Namespace', raw: asObject(node.parameters.options).namespace },
			place: { label: '', raw: '', ...spec.place },
			user: { label: 'User Key', raw: spec.user?.raw },
		}[part];
		const firstValue = (first[part] ?? '').slice(0, 60);
		const otherValue = (other[part] ?? '').slice(0, 60);
		throw refusal(label, raw, {
			gave: `"${firstValue}" for item 1 and "${otherValue}" for item ${index + 1} of one agent run`,
			fix: "n8n would give all of them the first item's memory. Put a Loop Over Items node with batch size 1 before the agent.",
		});
	}
	checkedRuns.set(runningNode(ctx), checked.add(node.name));
	return first;
}

function fixedTextHint(label: string): string {
	return `${label} is fixed text, so all users share it. That is fine for a test. For real users, use an expression such as {{ $json.userId }}.`;
}

export function sharedKeyHint({ label, key, needsNoKey, user }: AddressSpec): string | undefined {
	if (key && !needsNoKey && isFixed(key.raw)) return fixedTextHint(label);
	const isUserFixed = user && isFixed(user.raw) && !/^=?\s*$/.test(String(user.raw));
	return isUserFixed ? fixedTextHint('User Key') : undefined;
}
