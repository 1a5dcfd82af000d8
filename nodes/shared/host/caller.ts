import type { INode } from 'n8n-workflow';

import { asObject } from '../../../core/json';
import { framesOf } from './frame';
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

/** n8n's AI Agent or AI Agent Tool, whose rounds and outcome we know how to read. */
export function isAgent(caller: { type: string }): boolean {
	return /^@n8n\/n8n-nodes-langchain\.agent(Tool)?$/.test(caller.type);
}

/** These take a User Key such as "guest" letter for letter, so that what was pooled under it can go. */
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
export function concernOf(ctx: NodeContext, itemIndex: number): 'conversation' | 'user' | 'all' {
	const { type, parameters } = callerOf(ctx);
	if (type.endsWith('.memoryInbox')) return 'all';
	if (!type.endsWith('.memoryConversations')) return 'conversation';
	const { operation, within: raw } = parameters;
	if (operation === 'list' || operation === 'takeIdle') return 'all';
	if (USER_OPERATIONS.includes(operation)) return 'user';
	if (operation !== 'search' || typeof raw !== 'string') return 'conversation';
	const within = raw.startsWith('=') ? framesOf(ctx).at(itemIndex).evaluate(raw.slice(1)) : raw;
	return within === 'user' || within === 'all' ? within : 'conversation';
}
