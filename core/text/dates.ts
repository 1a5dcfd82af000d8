// The days that a question names.
import { DateTime } from 'luxon';

import { type DatePhrase, datePhrasesIn } from './date-phrases';
import type { Unit } from './date-words';
import { dayOf } from './time';

/** A half-open range of minutes since 1970. */
export type Period = [from: number, before: number];

/** Days since 1970, on the workflow's calendar. */
type Days = [first: number, count: number];

const DAY_MS = 86_400_000;
/** A date without a year is looked for in this many past years. */
const YEARS_BACK = 3;
const DAYS_IN = { day: 1, week: 7, month: 31 };
/** "A few days ago" is any of this many days before today. */
const SOME_DAYS = 6;

/** The words beside a weekday that say which one is meant, without their accents. */
const LAST =
	/\b(?:last|pasado|passad[oa]|dernier|letzten?|vergangenen|scors[oa]|vorigen?|afgelopen|zeszl[ya])\b|прошл|минул/;
const NEXT = /\b(?:next|coming|proxim[oa]|prochain|nachsten?|prossim[oa]|volgende)\b|следующ/;

const CHINESE_WEEKDAYS = '日一二三四五六';

const sinceMonday = (weekday: number) => (weekday + 6) % 7;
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
	if (unit === 'week') return [[day - sinceMonday(today.getUTCDay()) - 7 * ago, 7]];
	const month = new Date(Date.UTC(today.getUTCFullYear(), today.getUTCMonth() - ago));
	return onCalendar(today, month.getUTCMonth(), undefined, month.getUTCFullYear());
}

/** So many days, which end with today. */
function upToToday(today: Date, days: number): Days[] {
	return [[today.getTime() / DAY_MS - days, days + 1]];
}

function roughly(today: Date, when: 'lastWeekend' | 'someDaysAgo'): Days[] {
	const day = today.getTime() / DAY_MS;
	if (when === 'someDaysAgo') return [[day - SOME_DAYS, SOME_DAYS]];
	const monday = day - sinceMonday(today.getUTCDay());
	return [[monday - 2, 2]];
}

function nearMonth(today: Date, month: number, name: string, before: string, after: string) {
	const day =
		/\b(\d\d?)(?: (?:st|nd|rd|th|er|o|of|de))*$/.exec(before) ?? /^(?:the )?(\d\d?)\b/.exec(after);
	const year = /^(?:\S+ ){0,3}?(\d{4})\b/.exec(after);
	// By itself a short name is likely another word, such as "may".
	if (!day && !year && name.length <= 4 && !/\b(?:in|en|im|em|last)$|(?:^| )в$/.test(before))
		return [];
	return onCalendar(today, month, day ? Number(day[1]) : undefined, Number(year?.[1]));
}

/** "Last Tuesday", said on a Thursday, may be two days ago or nine, so both count. */
function onWeekday(today: Date, weekday: number, { before, text, after }: DatePhrase): Days[] {
	const beside = `${before.split(' ').at(-1)} ${text} ${after.split(' ')[0]}`;
	if (NEXT.test(beside)) return [];
	const ago = (today.getUTCDay() - weekday + 7) % 7 || 7;
	const isThisWeek = ago <= sinceMonday(today.getUTCDay());
	const readings = isThisWeek && LAST.test(beside) ? [ago, ago + 7] : [ago];
	return readings.flatMap((days) => agoFrom(today, 'day', days));
}

/** In Chinese, one more character after "last week" names its day. */
function weekdayIn({ meaning, text, after }: DatePhrase): number[] {
	if ('weekday' in meaning) return [meaning.weekday];
	const day = /[周週期]$/.test(text) && after ? CHINESE_WEEKDAYS.indexOf(after.charAt(0)) : -1;
	return day < 0 ? [] : [day];
}

function inWords(question: string, today: Date): Days[] {
	const phrases = [...datePhrasesIn(question)];
	const weekdays = phrases.flatMap(weekdayIn);
	const namesWeek = phrases.some(({ meaning }) => 'ago' in meaning && meaning.unit === 'week');
	return phrases.flatMap((phrase) => {
		const { meaning, text, before, after } = phrase;
		if ('month' in meaning) return nearMonth(today, meaning.month, text, before, after);
		if ('weekday' in meaning) return namesWeek ? [] : onWeekday(today, meaning.weekday, phrase);
		if ('roughly' in meaning) return roughly(today, meaning.roughly);
		if ('past' in meaning) return upToToday(today, meaning.past * DAYS_IN[meaning.unit]);
		const days = agoFrom(today, meaning.unit, meaning.ago);
		if (meaning.unit !== 'week') return days;
		// In many countries a week begins with the Sunday before.
		if (weekdays.length === 0) return days.flatMap((week): Days[] => [week, [week[0] - 1, 1]]);
		// "On Tuesday last week" is one day of that week.
		return days.flatMap(([monday]) => weekdays.map((day): Days => [monday + sinceMonday(day), 1]));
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
		// German writes a day without its year as "am 4.3.".
		...each(/\b(?:am|vom) (\d\d?)\.(\d\d?)\.(?!\d)/gi).flatMap(([day, month = 0]) =>
			onCalendar(today, month - 1, day),
		),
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
