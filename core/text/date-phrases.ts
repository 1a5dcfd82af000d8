// The words for days and months in many languages, from the runtime's own calendar data.
import {
	EVERYDAY_PHRASES,
	type Meaning,
	MONTH_FORMS,
	NUMBER_WORDS,
	type Unit,
	WEEKDAY_FORMS,
} from './date-words';
import { detectLanguage, simplified } from './languages';

export interface DatePhrase {
	meaning: Meaning;
	text: string;
	/** The words on either side of it. */
	before: string;
	after: string;
	/** The phrase's own words. */
	words: string[];
}

const LOCALES = 'en es pt fr de it nl ru uk pl tr id vi ar he hi th zh zh-TW ja ko'.split(' ');
const UNITS: Unit[] = ['day', 'week', 'month'];
const WORD = /[\p{sc=Han}\p{sc=Hangul}\p{sc=Thai}\p{sc=Hiragana}]|\d+|[\p{L}\p{M}]+/gu;
const MAX_PHRASE_WORDS = 16;

const tokensOf = (text: string): string[] => simplified(text).match(WORD) ?? [];
const patternOf = (token: string) => (/^\d+$/.test(token) ? '#' : token);

/** Maps each phrase's pattern to its meaning, and to the languages that use it. */
type Phrases = Map<string, { meaning: Meaning; locales: string[] }>;

type Phrase = [text: string, meaning: Meaning];

function withCount(meaning: Meaning, count: number): Meaning {
	return 'past' in meaning ? { ...meaning, past: count } : { ...meaning, ago: count };
}

function* numberWordsOf(locale: string): Generator<[word: string, count: number]> {
	for (const [index, words] of (NUMBER_WORDS[locale]?.split(' ') ?? []).entries())
		for (const word of words.split('|')) yield [word, index + 1];
}

function* calendarPhrases(locale: string): Generator<Phrase> {
	const format = {
		timeZone: 'UTC',
		calendar: 'gregory',
		day: 'numeric',
		month: 'long',
		weekday: 'long',
	} as const;
	const dated = new Intl.DateTimeFormat(locale, format);
	for (let month = 0; month < 12; month++) {
		// Adding 29 days advances both the month and the weekday by one.
		const date = new Date(Date.UTC(2024, 0, 25 + month * 29));
		for (const { type, value } of dated.formatToParts(date)) {
			if (type === 'weekday') yield [value, { weekday: date.getUTCDay() }];
			if (type !== 'month' || /\d/.test(value)) continue;
			yield [value, { month }];
			if (locale === 'en') yield [value.slice(0, 3), { month }];
		}
	}
	const named = new Intl.RelativeTimeFormat(locale, { numeric: 'auto' });
	const counted = new Intl.RelativeTimeFormat(locale);
	for (const unit of UNITS) {
		// Some languages use different plural forms for small and large numbers.
		for (const ago of [0, 1, 2, 3, 5]) yield [named.format(-ago, unit), { unit, ago }];
		yield [counted.format(-1, unit), { unit, ago: 1 }];
		for (const [word, ago] of numberWordsOf(locale))
			yield [counted.format(-ago, unit).replace(String(ago), word), { unit, ago }];
	}
}

function* everydayPhrases(locale: string): Generator<Phrase> {
	for (const [meaning, byLocale] of EVERYDAY_PHRASES) {
		for (const text of byLocale[locale]?.split('|') ?? []) {
			yield [text.replace('#', '1'), meaning];
			if (!text.includes('#')) continue;
			for (const [word, count] of numberWordsOf(locale))
				if (count > 1) yield [text.replace('#', word), withCount(meaning, count)];
		}
	}
	for (const [weekday, forms] of (WEEKDAY_FORMS[locale] ?? []).entries())
		for (const text of forms.split('|')) yield [text, { weekday }];
	for (const [month, text] of (MONTH_FORMS[locale]?.split(' ') ?? []).entries())
		yield [text, { month }];
}

function gatherPhrases() {
	const phrases: Phrases = new Map();
	for (const locale of LOCALES) {
		for (const [text, meaning] of [...calendarPhrases(locale), ...everydayPhrases(locale)]) {
			const pattern = tokensOf(text).map(patternOf).join(' ');
			const known = phrases.get(pattern) ?? { meaning, locales: [] };
			known.locales.push(locale);
			if (/[^# ]/.test(pattern)) phrases.set(pattern, known);
		}
	}
	return {
		phrases,
		openings: new Set([...phrases.keys()].map((pattern) => pattern.split(' ')[0])),
	};
}

let learned: ReturnType<typeof gatherPhrases> | undefined;

export function* datePhrasesIn(question: string): Generator<DatePhrase> {
	const { phrases, openings } = (learned ??= gatherPhrases());
	const tokens = tokensOf(question);
	const patterns = tokens.map(patternOf);
	const { code, stopWords } = detectLanguage(tokens);
	for (let start = 0; start < tokens.length; start++) {
		if (!openings.has(patterns[start])) continue;
		for (let end = Math.min(start + MAX_PHRASE_WORDS, tokens.length); end > start; end--) {
			const text = patterns.slice(start, end).join(' ');
			const { meaning, locales = [] } = phrases.get(text) ?? {};
			// "Hier" is yesterday in French, and here in German.
			if (!meaning || (stopWords.has(text) && !locales.includes(code))) continue;
			const count = tokens.slice(start, end).find((token) => patternOf(token) === '#');
			yield {
				meaning: count && 'unit' in meaning ? withCount(meaning, Number(count)) : meaning,
				text,
				words: tokens.slice(start, end),
				before: tokens.slice(0, start).join(' '),
				after: tokens.slice(end).join(' '),
			};
			start = end - 1;
			break;
		}
	}
}

/** What a question asks besides its dates. The result is in lower case and has no accents. */
export function withoutDatePhrases(question: string): string {
	let rest = simplified(question);
	for (const { words } of datePhrasesIn(question)) {
		// The words have only letters and digits, so they are safe in a pattern.
		rest = rest.replace(new RegExp(`(?<![a-z])${words.join('\\P{L}*')}(?![a-z])`, 'u'), ' ');
	}
	return rest;
}
