import type { INodeProperties } from 'n8n-workflow';

const CHOICES = [
	['append', 'Append', 'Append a message', "Add a colleague's reply, a note or any other message"],
	['delete', 'Delete', 'Delete a conversation', 'Erase it, with its summary, facts and variables'],
	[
		'deleteFact',
		'Delete Fact',
		'Delete a fact',
		'Forget one fact, and the turns that it came from',
	],
	[
		'eraseUser',
		'Erase User',
		'Erase a user',
		"Erase the user's conversations, facts and variables",
	],
	['exportUser', 'Export User', 'Export a user', 'All that is held about the user, as one item'],
	['get', 'Get', 'Get a conversation', 'Read its messages and its summary'],
	['getUser', 'Get User', 'Get a user', "Read the user's facts, and which conversations they had"],
	['import', 'Import', 'Import messages', 'Add many messages with their dates, all or none'],
	[
		'linkConversation',
		'Link Conversation',
		'Link a conversation to a user',
		"Give a visitor's conversation to the User Key, as after signing in",
	],
	[
		'list',
		'List',
		'List conversations',
		'One item for each conversation: all, or those that wait for a colleague',
	],
	[
		'mergeUser',
		'Merge User',
		'Merge a user into another',
		'Make two User Keys one person. It cannot be undone.',
	],
	[
		'pause',
		'Pause',
		'Pause the bot',
		'Have the Message Gate keep this conversation from the agent',
	],
	[
		'repairAuthors',
		'Repair Authors',
		'Repair the authors',
		"For a private chat that counts as a group since a colleague's message",
	],
	[
		'replaceReply',
		'Replace Reply',
		'Replace the last reply',
		'As after a guardrail or an approval',
	],
	['resume', 'Resume', 'Resume the bot', 'Hand the conversation back to the agent'],
	['search', 'Search', 'Search messages', "In this conversation, in the user's, or in all"],
	[
		'setDetails',
		'Set Details',
		'Set the details',
		'The name, tags, status and assignee that staff see',
	],
	['setFact', 'Set Fact', 'Set a fact', 'Add or correct a fact about the user'],
	['setSummary', 'Set Summary', 'Set the summary', 'Correct what the model is told of older turns'],
	[
		'takeIdle',
		'Take Idle',
		'Take idle conversations',
		'Each conversation that has gone silent, once, as for "Are you still there?"',
	],
	['undo', 'Undo', 'Undo turns', 'Delete the last turns'],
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
