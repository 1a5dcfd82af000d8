/** Why a value cannot identify anyone, and what to do about it. */
export interface Flaw {
	gave: string;
	fix: string;
}

const USE_A_REAL_FIELD =
	"Every user for whom this happens would share one memory. Use a field that every input item has, such as the sender's ID. Write {{ … ?? '' }} for a part that is meant to be optional.";

const ROUNDED =
	'Its last digits are already rounded, so several users would share it. Have the source send the ID as text.';

const LEFTOVER = /(?<![\p{L}\p{N}])(?:undefined|null|NaN)(?![\p{L}\p{N}])|\[object Object\]/gu;

function isRounded(value: unknown): value is number {
	return Number.isInteger(value) && !Number.isSafeInteger(value);
}

export function isBlank(value: unknown): boolean {
	return typeof value === 'string' && /^[\s\u200B-\u200D\u2060]*$/.test(value);
}

export function identifies(part: unknown): boolean {
	return !isBlank(part) && typeof part !== 'boolean';
}

export function flaw(gave: string): Flaw {
	return { gave, fix: USE_A_REAL_FIELD };
}

/** For one {{ … }} of a template, where empty text and booleans are fine beside another part. */
export function flawOfPart(value: unknown): Flaw | undefined {
	if (value === null || value === undefined) return flaw(String(value));
	if (Array.isArray(value)) return flaw('an array');
	if (typeof value === 'object' || typeof value === 'function') return flaw('an object');
	if (typeof value === 'number' && !Number.isFinite(value)) return flaw(String(value));
	return isRounded(value) ? { gave: `${value}, an integer past 2^53`, fix: ROUNDED } : undefined;
}

export function flawOfWhole(value: unknown): Flaw | undefined {
	if (isBlank(value)) return flaw('empty text');
	return typeof value === 'boolean' ? flaw(`the boolean ${value}`) : flawOfPart(value);
}

function leftoversIn(text: string): string[] {
	return text.match(LEFTOVER) ?? [];
}

/** "dev_null" is a name. "null" is not, nor is "tg_undefined", which an earlier node put together. */
function isRealName(source: unknown): source is string {
	return (
		typeof source === 'string' &&
		!/\[object Object\]|(?<![\p{L}\p{N}])undefined\s*$/u.test(source) &&
		/[\p{L}\p{N}]/u.test(source.replace(LEFTOVER, ''))
	);
}

/**
 * Finds what JavaScript leaves in text when it joins in a missing value, an object or a rounded
 * number. `sources` gives the values that the text was made from.
 */
export function flawOfText(text: string, sources: () => unknown[]): Flaw | undefined {
	const leftovers = leftoversIn(text);
	if (leftovers.length === 0 && !/\d{16}|\de\+\d/.test(text)) return undefined;
	const given = sources();
	const rounded = given.find((source) => isRounded(source) && text.includes(String(source)));
	if (rounded) return flawOfPart(rounded);
	const explained = given.filter(isRealName).flatMap(leftoversIn);
	const count = (words: string[], word: string) => words.filter((other) => other === word).length;
	const stray = leftovers.find((word) => count(leftovers, word) > count(explained, word));
	return stray ? flaw(`"${text.slice(0, 100)}", with "${stray}" in place of a value`) : undefined;
}
