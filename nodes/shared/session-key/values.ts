import { types } from 'node:util';

import { asObject } from '../../../core/util/json';
import { isOver, SIZE_LIMITS } from '../../../core/util/size-limits';

/** Why a value cannot identify anyone, and what to do about it. */
export interface Flaw {
	gave: string;
	fix: string;
	/** Another field would fix the flaw, so the message lists the item's ID-like fields. */
	needsField?: boolean;
	/** The only flaw is a missing value, which is normal for a visitor who is not signed in. */
	isAbsence?: boolean;
}

const MISSING =
	'The field is missing from this message, and every user for whom that happens would share one memory. Use a field that every message has, or filter such messages out.';

const EMPTY =
	'The value is empty, and every user for whom that happens would share one memory. Use a field that every message fills, or filter such messages out.';

const NOT_AN_ID =
	'That is no ID, and many users would share it. Use a field with text or a number.';

const PUT_TOGETHER =
	'A missing value or an object was joined into the text, here or in an earlier node, so many users would share it. Use a field that every message has.';

const ROUNDED =
	'Its last digits are already rounded, so several users would share it. Have the source send the ID as text.';

const LEFTOVER = /(?<![\p{L}\p{N}])(?:undefined|null|NaN)(?![\p{L}\p{N}])|\[object Object\]/gu;

/** Matches the unevaluated expression that a field in Fixed mode outputs in place of its value. */
const UNEVALUATED = /\{\{\s*\$|^=?\$json[.[]/;

/**
 * Checks by shape, because a date such as `$today` may come from another copy of Luxon or from n8n's sandbox.
 */
function isDate(value: unknown): boolean {
	if (types.isDate(value)) return !Number.isNaN(value.getTime());
	const { isLuxonDateTime, isValid } = asObject(value);
	return isLuxonDateTime === true && isValid === true;
}

function isRounded(value: unknown): value is number {
	return Number.isInteger(value) && !Number.isSafeInteger(value);
}

export function isBlank(value: unknown): boolean {
	return typeof value === 'string' && /^[\s\u200B-\u200D\u2060]*$/.test(value);
}

export function identifies(part: unknown): boolean {
	return !isBlank(part) && typeof part !== 'boolean' && !isDate(part);
}

export function flaw(gave: string, fix: string): Flaw {
	return { gave, fix, needsField: true };
}

export function absence(gave: string, fix: string): Flaw {
	return { ...flaw(gave, fix), isAbsence: true };
}

/** For one {{ … }} of a template, where empty text, booleans and dates are fine beside another part. */
export function flawOfPart(value: unknown): Flaw | undefined {
	if (value === null || value === undefined) return absence('nothing', MISSING);
	if (isDate(value)) return undefined;
	if (Array.isArray(value)) return flaw('an array', NOT_AN_ID);
	if (typeof value === 'object' || typeof value === 'function') return flaw('an object', NOT_AN_ID);
	if (isOver(value, SIZE_LIMITS.other))
		return {
			gave: `text over the limit of ${SIZE_LIMITS.other.megabytes} MB`,
			fix: SIZE_LIMITS.other.fix,
		};
	if (typeof value === 'number' && !Number.isFinite(value)) return flaw(String(value), NOT_AN_ID);
	return isRounded(value) ? { gave: `${value}, an integer past 2^53`, fix: ROUNDED } : undefined;
}

export function flawOfWhole(value: unknown): Flaw | undefined {
	if (isBlank(value)) return flaw('empty text', EMPTY);
	if (isDate(value)) return flaw('only a date', NOT_AN_ID);
	return typeof value === 'boolean' ? flaw(`the boolean ${value}`, NOT_AN_ID) : flawOfPart(value);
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
 * Finds the traces that JavaScript leaves when it concatenates a missing value, an object or a rounded
 * number. `sources` returns the values that the text was made from.
 */
export function flawOfText(text: string, sources: () => unknown[]): Flaw | undefined {
	if (UNEVALUATED.test(text)) {
		return {
			gave: `"${text.slice(0, 100)}", an expression that was never evaluated`,
			fix: 'Every user would share it. In the earlier node that sets this field, switch the value from "Fixed" to "Expression".',
		};
	}
	const leftovers = leftoversIn(text);
	if (leftovers.length === 0 && !/\d{16}|\de\+\d/.test(text)) return undefined;
	const given = sources();
	const rounded = given.find((source) => isRounded(source) && text.includes(String(source)));
	if (rounded) return flawOfPart(rounded);
	const explained = given.filter(isRealName).flatMap(leftoversIn);
	const count = (words: string[], word: string) => words.filter((other) => other === word).length;
	const stray = leftovers.find((word) => count(leftovers, word) > count(explained, word));
	if (!stray) return undefined;
	const gave = `"${text.slice(0, 100)}", with "${stray}" in place of a value`;
	return (stray === '[object Object]' ? flaw : absence)(gave, PUT_TOGETHER);
}
