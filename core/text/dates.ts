// The days that a question names.
import { DateTime } from 'luxon';

import { datePhrasesIn, type Unit } from './date-phrases';
import { dayOf } from './time';

/** A half-open range of minutes since 1970. */
export type Period = [from: number, before: number];

/** Days since 1970, on the workflow's calendar. */
type Days = [first: number, count: number];

const DAY_MS = 86_400_000;
/** A date without a year is looked for in this many past years. */
const YEARS_BACK = 3;

const dayNumber = (year: number, month: number, day = 1) => Date.UTC(year, month, day) / DAY_MS;

function onCalendar(today: Date, month: number, day?: number, year?: number): Days[] {
	if (month < 0 || month > 11 || day === 0 || (day ?? 1) > 31) return [];
	const years = Array.from({ length: YEARS_BACK }, (_, back) => today.getUTCFullYear() - back);
	return (year ? [year] : years).map((each) => {
		const first = dayNumber(each, month, day);
		return [first, day ? 1 : dayNumber(each, month + 1) - first];
	});
}

function agoFrom(today: Date, unit: Unit, ago: number): Days[] {
	const day = today.getTime() / DAY_MS;
	if (unit === 'day') return [[day - ago, 1]];
	if (unit === 'week') return [[day - ((today.getUTCDay() + 6) % 7) - 7 * ago, 7]];
	const month = new Date(Date.UTC(today.getUTCFullYear(), today.getUTCMonth() - ago));
	return onCalendar(today, month.getUTCMonth(), undefined, month.getUTCFullYear());
}

function nearMonth(today: Date, month: number, name: string, before: string, after: string) {
	const day =
		/\b(\d\d?)(?: (?:st|nd|rd|th|er|o|of|de))*$/.exec(before) ?? /^(?:the )?(\d\d?)\b/.exec(after);
	const year = /^(?:\S+ ){0,3}?(\d{4})\b/.exec(after);
	// By itself a short name is likely another word, such as "may".
	if (!day && !year && name.length <= 4 && !/\b(?:in|en|im|em|last)$/.test(before)) return [];
	return onCalendar(today, month, day ? Number(day[1]) : undefined, Number(year?.[1]));
}

function inWords(question: string, today: Date): Days[] {
	return [...datePhrasesIn(question)].flatMap(({ meaning, text, before, after }) => {
		if ('month' in meaning) return nearMonth(today, meaning.month, text, before, after);
		if ('unit' in meaning) return agoFrom(today, meaning.unit, meaning.ago);
		return agoFrom(today, 'day', (today.getUTCDay() - meaning.weekday + 7) % 7 || 7);
	});
}

function inDigits(question: string, today: Date): Days[] {
	const text = question.normalize('NFKC');
	const each = (pattern: RegExp) =>
		[...text.matchAll(pattern)].map((found) =>
			found.slice(1).map((part) => Number(part) || undefined),
		);
	const yearFirst = [
		...each(/(?<!\d)(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?!\d)/g),
		...each(/(?:(\d{4}) ?[年년] ?)?(\d\d?) ?[月월] ?(?:(\d\d?) ?[日号號일])?/g),
	];
	return [
		...yearFirst.flatMap(([year, month = 0, day]) => onCalendar(today, month - 1, day, year)),
		// Countries differ on whether the day or the month comes first, so both readings count.
		...each(
			/(?<![\d./-])(\d\d?)(?:[./-](?=\d\d?[./-]\d{4})|\/)(\d\d?)(?:[./-](\d{4}))?(?![\d/])/g,
		).flatMap(([one = 0, other = 0, year]) => [
			...onCalendar(today, other - 1, one, year),
			...onCalendar(today, one - 1, other, year),
		]),
	];
}

/** The minute at which a day begins in a time zone. */
function startOf(day: number, timeZone: string): number {
	const midnightInUtc = DateTime.fromMillis(day * DAY_MS, { zone: 'utc' });
	return midnightInUtc.setZone(timeZone, { keepLocalTime: true }).toMillis() / 60_000;
}

export function periodsIn(question: string, now: number, timeZone: string): Period[] {
	const today = new Date(dayOf(now, timeZone));
	return [...inDigits(question, today), ...inWords(question, today)]
		.filter(([first]) => first >= 0 && first * DAY_MS <= today.getTime())
		.slice(0, 12)
		.map(([first, count]) => [startOf(first, timeZone), startOf(first + count, timeZone)]);
}
