// The words by which a text points to a day, from the runtime's own calendar data.
import { simplified } from '../../../text/languages';

const LOCALES = 'en es pt fr de it nl ru uk pl tr id vi ar he hi th zh zh-TW ja ko'.split(' ');
const UNSPACED = /[\p{sc=Han}\p{sc=Hangul}\p{sc=Thai}\p{sc=Hiragana}\p{sc=Arabic}\p{sc=Hebrew}]/u;
/** A letter of a simplified text. With Unicode's class of letters, the patterns take seconds to compile. */
const LETTER = '[a-z\u0400-\u04ff\u0900-\u0963]';
const UNIT_DAYS = { day: 1, week: 7, month: 31, year: 366 };
/** These name a time within a year. The runtime has no words for them. */
const SEASONS = `spring summer autumn fall winter christmas easter holiday vacation ramadan
	primavera verano otono invierno navidad pascua vacaciones verao outono inverno natal pascoa ferias
	printemps ete automne hiver noel paques vacances fruhling sommer herbst weihnachten ostern urlaub
	estate autunno natale pasqua vacanze lente zomer herfst kerst pasen vakantie
	весной летом осенью зимой рождество пасха отпуск`;

/** Each meaning, with a pattern for its words in all languages. */
type Patterns = Array<[meaning: number, pattern: string]>;

/** A longer word may have another ending. */
function patternOf(words: string): string {
	const plain = simplified(words)
		.replace(/-feira$/, '')
		.replace(/[^\p{L}\p{M} '-]/gu, '');
	if (UNSPACED.test(plain)) return plain;
	const isShort = plain.length < (/[a-z]/.test(plain) ? 5 : 4);
	const stem = /[a-z]/.test(plain) ? plain : plain.slice(0, -1);
	return `(?<!${LETTER})${isShort ? plain : `${stem}${LETTER}{0,3}`}(?!${LETTER})`;
}

function patterns(meanings: number[], wordsFor: (meaning: number, locale: string) => string[]) {
	return meanings.map((meaning): Patterns[number] => {
		const words = LOCALES.flatMap((locale) => wordsFor(meaning, locale));
		const plain = new Set(words.filter((each) => /^\P{N}+$/u.test(each)));
		return [meaning, [...plain].map(patternOf).join('|')];
	});
}

function namesOf(part: 'month' | 'weekday', date: number, locale: string): string[] {
	const alone = { [part]: 'long', timeZone: 'UTC', calendar: 'gregory' } as const;
	const formats = [alone, { ...alone, day: 'numeric' } as const];
	const names = formats
		.flatMap((format) => new Intl.DateTimeFormat(locale, format).formatToParts(date))
		.flatMap(({ type, value }) => (type === part ? value : []));
	if (locale === 'en') return [...names, names[0]?.slice(0, 3) ?? ''];
	// Chinese is mostly written with a shorter word for the week.
	return [...names, names[0]?.replace('星期', '周') ?? ''];
}

const relative = (locale: string) => new Intl.RelativeTimeFormat(locale, { numeric: 'auto' });

function unitWords(days: number, locale: string): string[] {
	const units = Object.keys(UNIT_DAYS) as Array<keyof typeof UNIT_DAYS>;
	const unit = units.find((each) => UNIT_DAYS[each] === days) ?? 'day';
	const counted = new Intl.NumberFormat(locale, { style: 'unit', unit, unitDisplay: 'long' });
	const names = [1, 2, 5]
		.flatMap((count) => counted.formatToParts(count))
		.flatMap(({ type, value }) => (type === 'unit' ? value : []));
	if (unit === 'day') return names;
	const others = { week: 'weekend fortnight wochenende выходные', year: SEASONS, month: '' }[unit];
	const phrases = [-1, 0, 1].map((count) => relative(locale).format(count, unit));
	return [...names, ...phrases, ...others.split(/\s+/)];
}

const range = (count: number) => [...Array(count).keys()];

/** From 1 for January. */
export const MONTHS = patterns(
	range(12).map((index) => index + 1),
	(month, locale) => namesOf('month', Date.UTC(2024, month - 1, 15), locale),
);
/** From 0 for Sunday. */
export const WEEKDAYS = patterns(range(7), (day, locale) =>
	namesOf('weekday', Date.UTC(2024, 0, 7 + day), locale),
);
/** By how many days from today. */
export const NEAR_DAYS = patterns([-2, -1, 1, 2], (days, locale) => [
	relative(locale).format(days, 'day'),
	{ '-2': 'before yesterday', '-1': 'last night', 2: 'after tomorrow' }[days] ?? '',
]);
/** By how many days they have. */
export const UNITS = patterns(Object.values(UNIT_DAYS), unitWords);

export function meaningsIn(text: string, among: Patterns): number[] {
	return among.flatMap(([meaning, pattern]) => (RegExp(pattern).test(text) ? meaning : []));
}
