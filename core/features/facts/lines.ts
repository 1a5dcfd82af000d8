// How facts and unread words are worded for the agent.
import { escapeNotices, NOTICES } from '../../messages/notices';
import { dayOf } from '../../text/time';
import { groupBy } from '../../util/batches';
import { type Fact, isDone, isOver } from './fact';
import { asLine } from './prompt';
import type { Words } from './unread-words';

const STALE_AFTER_MS = 180 * 86_400_000;

export interface Calendar {
	now: number;
	timeZone: string;
}

/** A date on every line would take half the room, so a lasting fact has one only once it may be out of date. */
function stateOf(fact: Fact, { now, timeZone }: Calendar): string {
	if (isDone(fact)) return ' (done)';
	if (fact.until)
		return ` (${isOver(fact, dayOf(now, timeZone)) ? 'was' : 'open'} until ${fact.until})`;
	const isStale = !fact.setByOwner && now - fact.at > STALE_AFTER_MS;
	return isStale ? ` (as of ${dayOf(fact.at, timeZone).slice(0, 7)})` : '';
}

/** The text is a JSON string, so that it reads as data and stays on its line. */
export function factLine(fact: Fact, calendar: Calendar): string {
	return `- ${asLine(escapeNotices(fact.text))}${stateOf(fact, calendar)}`;
}

/** Words keep their date, because they may say "tomorrow". */
export function wordsLine({ text, at }: Pick<Words, 'text' | 'at'>, timeZone: string): string {
	return `- ${dayOf(at, timeZone)}: ${asLine(escapeNotices(text))}`;
}

export function headingFor({ setByOwner, byAgent }: Fact): string {
	if (setByOwner) return NOTICES.ownersFacts;
	return byAgent ? NOTICES.agentNotes : NOTICES.facts;
}

/** The facts under their headings, in their order. */
export function factSections(facts: Fact[], calendar: Calendar): string[] {
	return [...groupBy(facts, headingFor)].map(([heading, some]) =>
		[heading, ...some.map((fact) => factLine(fact, calendar))].join('\n'),
	);
}

export function moreFactsLine(count: number, canSearch: boolean): string {
	const stored = count === 1 ? '1 more fact is stored' : `${count} more facts are stored`;
	return `[${stored}${canSearch ? ". Your memory tool's search finds them" : ', but not shown'}.]`;
}
