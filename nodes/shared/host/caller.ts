import type { INode, ISupplyDataFunctions } from 'n8n-workflow';

import type { ManagerEdit } from '../../../core/conversation/chat-history';
import { asObject } from '../../../core/util/json';
import { importsExport } from './import-source';
import { inputItemsOf } from './input-items';
import { callerOf, type NodeContext } from './internals';

const ASKS_PER_ITEM = /\.(memoryManager|chat|memoryConversations|memoryInbox|messageGate)$/;
const MEMORY_MANAGER = '@n8n/n8n-nodes-langchain.memoryManager';
const USER_OPERATIONS: unknown[] = [
	'getUser',
	'setFact',
	'deleteFact',
	'eraseUser',
	'exportUser',
	'mergeUser',
];
const NAMESPACE_OPERATIONS: unknown[] = ['list', 'takeIdle', 'prune', 'exportAll'];
const LITERAL_KEY_OPERATIONS: unknown[] = ['getUser', 'eraseUser', 'exportUser'];

/**
 * Whether the caller asks for the memory once for each item. An agent asks only once, and uses that memory
 * for every item.
 */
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

/**
 * Whether the caller talks with the user, as an agent does, and does not just read or edit the conversation.
 */
export function talksWithUser(caller: INode): boolean {
	return !asksPerItem(caller) && !caller.type.endsWith('.chatTrigger') && !isMemoryTool(caller);
}

/** Whether the caller is part of the bot, and not a node with which the owner reads and edits stored data. */
export function servesBot(caller: INode): boolean {
	return talksWithUser(caller) || isMemoryTool(caller) || isGate(caller);
}

/** n8n's AI Agent or AI Agent Tool, whose rounds and outcome we know how to read. */
export function isAgent(caller: { type: string }): boolean {
	return /^@n8n\/n8n-nodes-langchain\.agent(Tool)?$/.test(caller.type);
}

/**
 * Whether the caller takes a User Key such as "guest" literally, so that data stored under it can be read and
 * erased.
 */
export function takesUserKeyLiterally({ type, parameters }: INode): boolean {
	return (
		type.endsWith('.memoryConversations') && LITERAL_KEY_OPERATIONS.includes(parameters.operation)
	);
}

/** The unevaluated keys with which a Conversations node overrides those of its memory. */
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
	if (NAMESPACE_OPERATIONS.includes(operation)) return 'all';
	if (operation === 'import' && importsExport(parameters.messages, inputItemsOf(ctx).at(itemIndex)))
		return 'all';
	if (USER_OPERATIONS.includes(operation)) return 'user';
	if (operation !== 'search' || typeof raw !== 'string') return 'conversation';
	const within = raw.startsWith('=') ? inputItemsOf(ctx).at(itemIndex).evaluate(raw.slice(1)) : raw;
	return within === 'user' || within === 'all' ? within : 'conversation';
}

/** Whether the caller is Chat Memory Manager's Get Many Messages, which writes nothing back. */
export function getsManyMessages({ type, parameters }: INode): boolean {
	return type === MEMORY_MANAGER && (parameters.mode ?? 'load') === 'load';
}

/**
 * The edit that a Chat Memory Manager is about to make for this item. It is undefined for any other caller,
 * or when the edit cannot be predicted, and the history then handles each call separately.
 */
export function managerEdit(ctx: ISupplyDataFunctions, itemIndex: number): ManagerEdit | undefined {
	const { type, parameters } = callerOf(ctx);
	if (type !== MEMORY_MANAGER) return undefined;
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
