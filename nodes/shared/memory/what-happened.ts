// The plain sentences with which each entry of the editor's log begins.
import type { View } from '../../../core/agent/compose';
import type { Action, Report } from '../../../core/runtime/observer';
import type { Usage } from './model-usage';

const LIST = new Intl.ListFormat('en-GB');
const NUMBER = new Intl.NumberFormat('en-GB');

function countOf(count: number | undefined, noun: string): string {
	return count ? `${NUMBER.format(count)} ${noun}${count === 1 ? '' : 's'}` : '';
}

const listOf = (parts: Array<string | false | undefined>) =>
	LIST.format(parts.filter((part): part is string => !!part));

/** `size` is that of the report's messages, such as "70 tokens". */
const SENTENCES: Record<Action, (report: Report, size: string) => string> = {
	load({ sameAsFirstRound, turns, summary, facts, parts, recalledTurns }, size) {
		if (sameAsFirstRound) return 'Gave the model the same as before its tool calls.';
		const given = listOf([
			countOf(turns, 'turn'),
			summary !== undefined && 'a summary',
			countOf(facts?.length, 'fact') || (!!parts?.facts?.length && "the user's recent words"),
			countOf(recalledTurns, 'excerpt'),
		]);
		return given ? `Gave the model ${given}: ${size}.` : 'Gave the model no earlier turns.';
	},
	save: ({ messages }, size) =>
		messages?.length
			? `Stored ${countOf(messages.length, 'message')}: ${size}.`
			: 'Stored nothing.',
	read: ({ messageCount }) => `Read ${countOf(messageCount, 'message') || 'no messages'}.`,
	clear: () => 'Deleted the conversation.',
	edit: ({ messageCount }) =>
		`Edited the conversation: ${countOf(messageCount, 'message') || 'no messages'}.`,
	summarize({ foldedTurns, summary }) {
		if (foldedTurns) return `Added ${countOf(foldedTurns, 'turn')} to the summary.`;
		return summary === undefined ? 'The summary is as it was.' : 'Rewrote the summary.';
	},
	learn({ learned, changed, forgotten }) {
		const done = listOf(
			Object.entries({ learned, changed, forgot: forgotten }).map(
				([verb, facts]) => !!facts?.length && `${verb} ${countOf(facts.length, 'fact')}`,
			),
		);
		return done ? `${done.charAt(0).toUpperCase()}${done.slice(1)}.` : 'Learned no new facts.';
	},
};

function shorteningSentences({ shortenedResults = [], cutTurns }: Partial<View>): string[] {
	const tools = LIST.format([...new Set(shortenedResults)]);
	const shortened = listOf([
		shortenedResults.length > 0 && `${countOf(shortenedResults.length, 'result')} of ${tools}`,
		!!cutTurns && `${countOf(cutTurns, 'turn')} that did not fit`,
	]);
	return shortened ? [`Shortened ${shortened}.`] : [];
}

function usageSentences({ summary, facts, embeddings }: Usage): string[] {
	const chat = summary ?? facts;
	const read = (tokens: number) => `read ${countOf(tokens, 'token') || 'nothing'}`;
	return [
		...(chat
			? [`The memory's model ${read(chat.input)} and wrote ${NUMBER.format(chat.output)}.`]
			: []),
		...(embeddings ? [`The embeddings model ${read(embeddings.input)}.`] : []),
	];
}

export interface Extras {
	tokens?: number | string;
	/** Null for an anonymous visitor, and undefined for a memory that has no User Key. */
	userKey?: string | null;
	usage: Usage;
}

export function whatHappened(action: Action, report: Report, extras: Extras): string {
	const { tokens, userKey, usage } = extras;
	const size = typeof tokens === 'string' ? `${tokens} tokens` : countOf(tokens, 'token');
	const user = userKey === null ? 'anonymous' : `"${userKey}"`;
	return [
		SENTENCES[action](report, size),
		...shorteningSentences(report),
		...(action === 'load' && userKey !== undefined ? [`The user is ${user}.`] : []),
		...usageSentences(usage),
	].join(' ');
}
