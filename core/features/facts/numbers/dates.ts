// Whether the dates and times in a fact follow from a message and the day on which it was sent.
import { meaningsIn, MONTHS, NEAR_DAYS, UNITS, WEEKDAYS } from './calendar-words';

const DAY_MS = 86_400_000;
const YEAR_DAYS = 366;
const HALF_OR_QUARTER =
	/half|quarter|mei[ao]|media|cuarto|demi|quart|halb|viertel|mezz|kwart|пол|半/;

export interface Said {
	/** Simplified. */
	text: string;
	numbers: Set<string>;
	/** Such as "2026-03-04". */
	day: string;
}

type Part = string | number | undefined;

function calendarOf({ text, numbers, day: sent }: Said) {
	const today = new Date(sent);
	const [months, weekdays] = [meaningsIn(text, MONTHS), meaningsIn(text, WEEKDAYS)];
	const nearDays = [0, ...meaningsIn(text, NEAR_DAYS)];
	const has = (number: number) => numbers.has(String(number));
	const counts = [...numbers].map(Number).filter((count) => count <= 120);
	const unit = Math.max(0, ...meaningsIn(text, UNITS));
	// "In two weeks" may be any day up to the end of the week after those.
	const reach = unit * (Math.max(1, ...counts) + 1);

	function isDay(year: number, month: number, day: number): boolean {
		const date = new Date(Date.UTC(year, month - 1, day));
		if (date.getUTCMonth() !== month - 1) return false;
		const ahead = (date.getTime() - today.getTime()) / DAY_MS;
		const away = Math.abs(ahead);
		if (nearDays.includes(ahead) || away <= reach) return true;
		if (away <= 14 && weekdays.includes(date.getUTCDay())) return true;
		const isYear =
			away <= YEAR_DAYS || has(year) || (year > 1900 && year < 2100 && has(year % 100));
		const isEdge = day === 1 || new Date(date.getTime() + DAY_MS).getUTCDate() === 1;
		if (months.includes(month)) return isYear && (has(day) || isEdge);
		return has(day) && (away <= 31 || (isYear && has(month)));
	}

	const thisYear = today.getUTCFullYear();
	/** What is left out may be anything. */
	return (year: Part, month: Part, day: Part) => {
		const all = (count: number, first: number) => [...Array(count).keys()].map((n) => n + first);
		const or = (given: Part, others: number[]) => (given === undefined ? others : [Number(given)]);
		return or(year, all(3, thisYear - 1)).some((y) =>
			or(month, all(12, 1)).some((m) => or(day, all(31, 1)).some((d) => isDay(y, m, d))),
		);
	};
}

function isTime({ text, numbers }: Said, hour: number, minute: number): boolean {
	const isRough = minute > 0 && minute % 15 === 0 && HALF_OR_QUARTER.test(text);
	const hours = [hour, ...(isRough ? [hour + 1] : [])].flatMap((h) => [h, h + 12, h - 12]);
	const asDecimal = (h: number) => String(h + minute / 100);
	const hasMinute = minute === 0 || isRough || numbers.has(String(minute));
	return hours.some((h) => (hasMinute && numbers.has(String(h))) || numbers.has(asDecimal(h)));
}

/** A simplified fact, less those of its dates and times that follow from what was said. */
export function withoutResolvedDates(fact: string, said: Said): string {
	const follows = calendarOf(said);
	let rest = fact;
	const strike = (pattern: RegExp, holds: (...parts: Array<string | undefined>) => boolean) => {
		rest = rest.replace(pattern, (found: string, ...parts: Array<string | undefined>) =>
			holds(...parts) ? ' ; ' : found,
		);
	};
	strike(/(?<!\d)(\d{4})[-/.](\d\d?)(?:[-/.](\d\d?))?(?![-/.]?\d)/g, follows);
	strike(/(?:(\d{4}) ?[年년] ?)?(\d\d?) ?[月월] ?(?:(\d\d?) ?[日号號일])?/g, follows);
	// Countries differ on which comes first, so both readings count.
	strike(
		/(?<![\d./-])(\d\d?)(?:[.-](?=\d\d?[.-]\d{4})|\/)(\d\d?)(?:[./-](\d{4}))?(?![\d/])/g,
		(one, other, year) => follows(year, one, other) || follows(year, other, one),
	);
	const [day, year] = ['(?<!\\d)(\\d\\d?)(?!\\d)', '(?:\\D{1,6}(\\d{4})(?!\\d))?'];
	const named = meaningsIn(rest, MONTHS);
	for (const [month, name] of MONTHS.filter(([each]) => named.includes(each))) {
		for (const pattern of [`${day}\\D{1,6}(?:${name})${year}`, `(?:${name})\\.? ${day}${year}`])
			strike(RegExp(pattern, 'g'), (d, y) => follows(y, month, d));
	}
	strike(/(?<![\d./-])(\d{4})(?![\d./-]\d|\d)/g, (y) => follows(y, undefined, undefined));
	strike(/(?<![\d:.])(\d\d?)(?:[:h](\d\d)(?!\d)|(?= ?(?:[ap]\.?m|h|uhr|uur)\b))/g, (hour, minute) =>
		isTime(said, Number(hour), Number(minute ?? 0)),
	);
	return rest;
}
