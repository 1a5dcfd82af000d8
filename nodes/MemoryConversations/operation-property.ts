import type { INodeProperties } from 'n8n-workflow';

/** Their names group them by what they act on. A Resource field would hide the operation of a saved node. */
const CHOICES = [
	[
		'exportAll',
		'All Conversations: Export All',
		'Export everything',
		'All that the namespace holds, as a backup or to move it to another store',
	],
	[
		'list',
		'All Conversations: List',
		'List conversations',
		'One item for each conversation: all, or those that wait for a colleague',
	],
	[
		'prune',
		'All Conversations: Prune',
		'Prune old messages',
		'Delete the messages that are older than so many days',
	],
	[
		'takeIdle',
		'All Conversations: Take Idle',
		'Take idle conversations',
		'Each conversation that has gone silent, once, as for "Are you still there?"',
	],
	[
		'append',
		'Conversation: Append',
		'Append a message',
		"Add a colleague's reply, a note or any other message",
	],
	[
		'delete',
		'Conversation: Delete',
		'Delete a conversation',
		'Erase it, with its summary, facts and variables',
	],
	['get', 'Conversation: Get', 'Get a conversation', 'Read its messages and its summary'],
	[
		'import',
		'Conversation: Import',
		'Import messages or an export',
		'Add many messages with their dates, or what Export All or Export User gave',
	],
	[
		'linkConversation',
		'Conversation: Link Conversation',
		'Link a conversation to a user',
		"Give a visitor's conversation to the User Key, as after signing in",
	],
	[
		'pause',
		'Conversation: Pause',
		'Pause the bot',
		'Have the Message Gate keep this conversation from the agent',
	],
	[
		'repairAuthors',
		'Conversation: Repair Authors',
		'Repair the authors',
		"For a private chat that counts as a group since a colleague's message",
	],
	[
		'replaceReply',
		'Conversation: Replace Reply',
		'Replace the last reply',
		'As after a guardrail or an approval',
	],
	['resume', 'Conversation: Resume', 'Resume the bot', 'Hand the conversation back to the agent'],
	[
		'search',
		'Conversation: Search',
		'Search messages',
		"In this conversation, in the user's, or in all",
	],
	[
		'setDetails',
		'Conversation: Set Details',
		'Set the details',
		'The name, tags, status and assignee that staff see',
	],
	[
		'setSummary',
		'Conversation: Set Summary',
		'Set the summary',
		'Correct what the model is told of older turns',
	],
	['undo', 'Conversation: Undo', 'Undo turns', 'Delete the last turns'],
	[
		'deleteFact',
		'User: Delete Fact',
		'Delete a fact',
		'Forget one fact, and the turns that it came from',
	],
	[
		'eraseUser',
		'User: Erase User',
		'Erase a user',
		"Erase the user's conversations, facts and variables",
	],
	[
		'exportUser',
		'User: Export User',
		'Export a user',
		'All that is held about the user, as one item',
	],
	[
		'getUser',
		'User: Get User',
		'Get a user',
		"Read the user's facts, and which conversations they had",
	],
	[
		'mergeUser',
		'User: Merge User',
		'Merge a user into another',
		'Make two User Keys one person. It cannot be undone.',
	],
	['setFact', 'User: Set Fact', 'Set a fact', 'Add or correct a fact about the user'],
] as const;

export type OperationName = (typeof CHOICES)[number][0];

export const operation = {
	displayName: 'Operation',
	name: 'operation',
	type: 'options',
	noDataExpression: true,
	options: CHOICES.map(([value, name, action, description]) => ({
		name,
		value,
		action,
		description,
	})),
	default: 'list',
} satisfies INodeProperties;

export function shownFor(
	property: INodeProperties,
	...operations: OperationName[]
): INodeProperties {
	const show = { operation: operations, ...property.displayOptions?.show };
	return { ...property, displayOptions: { show } };
}
