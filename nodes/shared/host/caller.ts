import type { INode, ISupplyDataFunctions } from 'n8n-workflow';

import type { ManagerEdit } from '../../../core/conversation/chat-history';
import { asObject } from '../../../core/util/json';
import { inputItemsOf } from './input-items';
import { callerOf, type NodeContext } from './internals';

const ASKS_PER_ITEM = /\.(memoryManager|chat|memoryConversations|memoryInbox|messageGate)$/;
const USER_OPERATIONS: unknown[] = [
	'getUser',
	'setFact',
	'deleteFact',
	'eraseUser',
	'exportUser',
	'mergeUser',
];
const ON_POOLED_DATA: unknown[] = ['getUser', 'eraseUser', 'exportUser'];

/** These ask for the memory item by item. An agent asks once, and uses it for every item. */
export function asksPerItem(caller: INode): boolean {
	return ASKS_PER_ITEM.test(caller.type);
}

export function isMemoryTool({ type }: { type: string }): boolean {
	return type.endsWith('.toolMemory');
}

export function isGate({ type }: { type: string }): boolean {
	return type.endsWith('.messageGate');
}

export function isReplyGate(
	node: Pick<INode, 'type'> & Partial<Pick<INode, 'parameters'>>,
): boolean {
	return isGate(node) && node.parameters?.direction === 'reply';
}

/** Anything that holds a conversation, as opposed to reading or editing one. */
export function holdsConversation(caller: INode): boolean {
	return !asksPerItem(caller) && !caller.type.endsWith('.chatTrigger') && !isMemoryTool(caller);
}

/** The bot's own nodes, as opposed to those with which its owner reads and edits what is stored. */
export function servesBot(caller: INode): boolean {
	return holdsConversation(caller) || isMemoryTool(caller) || isGate(caller);
}

/** n8n's AI Agent or AI Agent Tool, whose rounds and outcome we know how to read. */
export function isAgent(caller: { type: string }): boolean {
	return /^@n8n\/n8n-nodes-langchain\.agent(Tool)?$/.test(caller.type);
}

/** These take a User Key such as "guest" letter for letter, so that data stored under it can be erased. */
export function takesUserKeyLiterally({ type, parameters }: INode): boolean {
	return type.endsWith('.memoryConversations') && ON_POOLED_DATA.includes(parameters.operation);
}

/** The keys, as typed, that a Conversations node has in place of its memory's. */
export function keysOfCaller({ type, parameters }: INode): { key?: unknown; userKey?: unknown } {
	// List's User Key is a filter.
	if (!type.endsWith('.memoryConversations') || parameters.operation === 'list') return {};
	const { key, userKey } = asObject(parameters.options);
	return { key, userKey };
}

/** What the caller is about to work on. */
export function targetOfCaller(
	ctx: NodeContext,
	itemIndex: number,
): 'conversation' | 'user' | 'all' {
	const { type, parameters } = callerOf(ctx);
	if (type.endsWith('.memoryInbox')) return 'all';
	if (!type.endsWith('.memoryConversations')) return 'conversation';
	const { operation, within: raw } = parameters;
	if (operation === 'list' || operation === 'takeIdle') return 'all';
	if (USER_OPERATIONS.includes(operation)) return 'user';
	if (operation !== 'search' || typeof raw !== 'string') return 'conversation';
	const within = raw.startsWith('=') ? inputItemsOf(ctx).at(itemIndex).evaluate(raw.slice(1)) : raw;
	return within === 'user' || within === 'all' ? within : 'conversation';
}

/**
 * What a Chat Memory Manager is about to do with this item. Undefined for any other caller, and
 * where that is not certain: the history then answers each of its calls as it comes.
 */
export function managerEdit(ctx: ISupplyDataFunctions, itemIndex: number): ManagerEdit | undefined {
	const { type, parameters } = callerOf(ctx);
	if (type !== '@n8n/n8n-nodes-langchain.memoryManager') return undefined;
	const value = (name: string): unknown => {
		const raw = parameters[name];
		const isExpression = typeof raw === 'string' && raw.startsWith('=');
		return isExpression ? inputItemsOf(ctx).at(itemIndex).evaluate(raw.slice(1)) : raw;
	};
	if (parameters.mode === 'delete') {
		if (value('deleteMode') !== 'lastN') return { kind: 'deleteAll' };
		return { kind: 'deleteLast', count: Math.ceil(Number(value('lastMessagesCount'))) || 0 };
	}
	const { messageValues = [] } = asObject(parameters.messages);
	const isPlainList = typeof parameters.messages !== 'string' && Array.isArray(messageValues);
	if (parameters.mode !== 'insert' || !isPlainList) return undefined;
	return {
		kind: value('insertMode') === 'override' ? 'override' : 'insert',
		count: messageValues.length,
	};
}
