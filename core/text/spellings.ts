// Regular expressions that find a word, a number or a day in any of its usual spellings. They are meant for
// text that has been through `searchable`.
import { withPlainDigits } from './digits';
import { simplified } from './languages';
import type { Word } from './statement';

/** These scripts have no spaces between words, or join endings to them. */
const UNBOUNDED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}ー\p{sc=Thai}\p{sc=Hangul}]+/gu;
const WORD_START = '(?<![\\p{L}\\p{N}])';
const WORD_END = '(?![\\p{L}\\p{N}])';
const BETWEEN_WORDS = '[^\\p{L}\\p{N}]{0,5}';
const BETWEEN_DIGITS = "[\\s\\p{Pd},.'/()]{0,3}";
/** Arabic joins "and", "in", "to" and "the" to the next word. */
const ARABIC_PREFIXES = '[وف]?(?:لل|[بكل]?(?:ال)?)';
const RUSSIAN_ENDINGS = '[аеиоуыьюя]{0,2}(?:ми?|му|го|в|х)?';
/** A phone number is written with and without its country's code, so only its last digits are the same. */
const PHONE_DIGITS = 8;
/** A word of this length is recognised by its beginning, as "pregnant" is in "pregnancy". */
const LONG_WORD_LETTERS = 8;

/** Sets a number or an e-mail address apart from the Chinese or Japanese around it. */
export function withScriptsApart(text: string): string {
	return withPlainDigits(text).replace(UNBOUNDED, ' $& ');
}

export function searchable(text: string): string {
	return withScriptsApart(simplified(text));
}

function escaped(text: string): string {
	return text.replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&');
}

function inflected(plain: string, isName: boolean): string {
	if (/\p{sc=Arabic}/u.test(plain))
		return ARABIC_PREFIXES + escaped(plain.replace(/^ال(?=...)/, '')).replace(/[ةه]$/, '[ةه]');
	if (/^\p{sc=Cyrillic}{4,}$/u.test(plain))
		return plain.replace(/(?<=...)[аеиоуыьюя]{1,2}$/, '') + RUSSIAN_ENDINGS;
	if (plain.length <= 4) return `${escaped(plain.replace(/(?<=...)s$/, ''))}s?`;
	if (/.strasse$/.test(plain)) return `${escaped(plain.replace(/asse$/, ''))}(?:asse)?`;
	if (plain.length >= LONG_WORD_LETTERS && !isName) return `${escaped(plain.slice(0, -2))}\\p{L}*`;
	return `${escaped(plain.replace(/(?:e[smnr]|[saeiou])$/, ''))}\\p{L}{0,2}`;
}

/** A word in any of its usual forms, such as its plural or another case. */
function formsOf({ plain, written, isName }: Word): string {
	if (isUnbounded(plain)) return escaped(plain);
	// A code such as an IBAN is also written in groups.
	if (/\d/.test(plain)) return [...plain].map(escaped).join(/\p{L}/u.test(plain) ? '[ -]?' : '');
	const withoutUmlauts = simplified(written.replace(/[äöü]/gi, '$&e'));
	const spellings = [...new Set([plain, withoutUmlauts])];
	return `(?:${spellings.map((spelling) => inflected(spelling, isName)).join('|')})`;
}

function isUnbounded(plain = ''): boolean {
	return plain.search(UNBOUNDED) >= 0;
}

/** The words, one after the other. */
export function wordsPattern(...words: Word[]): string {
	const start = isUnbounded(words[0]?.plain) ? '' : WORD_START;
	const end = isUnbounded(words.at(-1)?.plain) ? '' : WORD_END;
	return start + words.map(formsOf).join(BETWEEN_WORDS) + end;
}

/** Whatever starts with this text. */
export function beginningPattern(beginning: string): string {
	return WORD_START + escaped(beginning);
}

export function numberPattern(number: string): string {
	const digits = [...number.replace(/\D/g, '').replace(/^0+(?=\d{7})/, '')].slice(-PHONE_DIGITS);
	return `${digits.length >= 7 ? '' : '(?<!\\d)'}${digits.join(BETWEEN_DIGITS)}(?!\\d)`;
}

/** A day such as 1990-04-12 in figures, in any order, or with its month's name in these languages. */
export function dayPattern(isoDay: string, languages: string[]): string {
	const [year = 0, month = 0, day = 0] = isoDay.split('-').map(Number);
	const monthNames = languages.map((code) => {
		const format = new Intl.DateTimeFormat(code, { timeZone: 'UTC', month: 'long' });
		return escaped(simplified(format.format(Date.UTC(2024, month - 1))).slice(0, 3));
	});
	const monthName = `(?:${monthNames.join('|')})\\p{L}*`;
	const spellings = [
		`${year}\\D{1,3}0?${month}\\D{1,3}0?${day}`,
		`0?${day}\\D0?${month}\\D${year}`,
		`0?${month}\\D0?${day}\\D${year}`,
		`0?${day}(?:st|nd|rd|th|\\.)? (?:of |de )?${monthName}`,
		`${monthName}\\.? 0?${day}`,
	];
	return `${WORD_START}(?:${spellings.join('|')})(?!\\d)`;
}
