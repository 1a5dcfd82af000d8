import { DateTime } from 'luxon';

import { unreadIn } from '../../features/facts/unread';
import { recall } from '../../features/recall';
import { textOf } from '../../messages/message';
import type { Scope } from '../../scope/scope';
import { dayOf } from '../../text/time';
import type { Person } from './reach';

const TODAY_TOKENS = 12;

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
	const today = `Today is ${dayOf(scope.now(), scope.timeZone)}.`;
	if (!(start < end))
		return `Give "from" and "to" as dates such as 2026-03-04, the earlier first. ${today}`;
	if (!text && !from && !to) return 'Give the words to search for as "text", or a range of dates.';
	const { messages } = await recall(scope, {
		question: text,
		tokens: tokens - TODAY_TOKENS,
		elsewhere: person && { since: unreadIn(scope, person.shelf).since },
		within: from || to ? [Math.floor(start / 60_000), Math.ceil(end / 60_000)] : undefined,
	});
	const found = messages[0]
		? textOf(messages[0].content)
		: 'Nothing was found. Other words or dates may find more.';
	return `${found}\n\n[${today}]`;
}
