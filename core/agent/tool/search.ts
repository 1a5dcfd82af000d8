import { DateTime } from 'luxon';

import { knowledgeIn } from '../../features/facts/knowledge';
import { searchFacts } from '../../features/facts/search';
import { unreadIn } from '../../features/facts/unread';
import { embedQuestion, recall } from '../../features/recall';
import { textOf } from '../../messages/message';
import type { Scope } from '../../scope/scope';
import { TODAY_TOKENS, todayLine } from '../../view/timestamps';
import type { Person } from './reach';

const FACTS_SHARE = 1 / 4;

export interface SearchArguments {
	text: string;
	from: string;
	to: string;
}

/** A day, a month or a year counts whole. NaN for what is no date. */
function boundOf(text: string, end: 'from' | 'to', zone: string): number {
	if (!text) return end === 'from' ? 0 : Infinity;
	const date = DateTime.fromISO(text.replace(' ', 'T'), { zone });
	if (!/^\d{4}(?:-|$)/.test(text) || !date.isValid) return NaN;
	const unit = ({ 4: 'year', 7: 'month', 10: 'day' } as const)[text.length];
	return end === 'to' ? date.endOf(unit ?? 'minute').toMillis() + 1 : date.toMillis();
}

/** The passages that bear on the text, from this conversation and the person's others. */
export async function search(
	scope: Scope,
	person: Person | undefined,
	{ text, from, to }: SearchArguments,
	tokens: number,
): Promise<string> {
	const start = boundOf(from, 'from', scope.timeZone);
	const end = boundOf(to, 'to', scope.timeZone);
	const today = todayLine({ now: scope.now(), timeZone: scope.timeZone });
	if (!(start < end))
		return `Give "from" and "to" as dates such as 2026-03-04, the earlier first. ${today}`;
	if (!text && !from && !to) return 'Give the words to search for as "text", or a range of dates.';
	const known = person && text && !from && !to ? knowledgeIn(scope, person.shelf).facts : [];
	const room = tokens - TODAY_TOKENS;
	const forFacts = known.length > 0 ? Math.floor(room * FACTS_SHARE) : 0;
	const vector = embedQuestion(scope, { question: text, session: scope.session });
	const { messages } = await recall(scope, {
		question: text,
		vector,
		tokens: room - forFacts,
		elsewhere: person && { since: unreadIn(scope, person.shelf).since },
		within: from || to ? [Math.floor(start / 60_000), Math.ceil(end / 60_000)] : undefined,
	});
	const facts =
		person &&
		(await searchFacts(scope, person.user, known, {
			question: text,
			vector: await vector,
			tokens: forFacts,
		}));
	const found = [facts, messages[0] && textOf(messages[0].content)].filter(Boolean).join('\n\n');
	return `${found || 'Nothing was found. Other words or dates may find more.'}\n\n${today}`;
}
