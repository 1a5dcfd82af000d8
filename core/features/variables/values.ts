import Big from 'big.js';

import { MemoryError } from '../../util/errors';
import { tryParse } from '../../util/json';

export type ValueType = 'string' | 'number' | 'boolean' | 'json' | 'file';

const DECIMAL = /^-?(\d+(\.\d*)?|\.\d+)(e[+-]?\d{1,3})?$/i;

function misfit(value: unknown, type: string, fix: string): MemoryError {
	const shown = typeof value === 'number' ? String(value) : (JSON.stringify(value) ?? 'undefined');
	const short = shown.length > 60 ? `${shown.slice(0, 60)}…` : shown;
	return new MemoryError(`The value ${short} is not ${type}`, `${fix} Nothing was changed.`);
}

function toText(value: unknown): string {
	if (typeof value === 'string') return value;
	if (typeof value === 'boolean') return String(value);
	if (typeof value === 'number') return String(toNumber(value));
	throw misfit(value, 'text', 'Check the expression, or set Type to JSON.');
}

export function toNumber(value: unknown): number {
	const text =
		typeof value === 'string'
			? value
					.trim()
					.replace(/[０-９．＋－]/g, (wide) => wide.normalize('NFKC'))
					.replace(/^−/, '-')
					.replace(/^\+(?!-)/, '')
			: '';
	const number = typeof value === 'number' ? value : DECIMAL.test(text) ? Number(text) : NaN;
	if (!Number.isFinite(number)) {
		throw misfit(
			value,
			'a number',
			'Write digits with an optional decimal point, such as 1234.5, and no separators.',
		);
	}
	if (Math.abs(number) > Number.MAX_SAFE_INTEGER) {
		throw misfit(
			value,
			'a number that can be kept exactly',
			'Store long numbers, such as IDs, as text.',
		);
	}
	return number;
}

function toBoolean(value: unknown): boolean {
	const given = typeof value === 'string' ? tryParse(value.trim().toLowerCase()) : value;
	if (typeof given === 'boolean') return given;
	throw misfit(value, 'a boolean', 'Write true or false.');
}

function survivesParsing(digits: string): boolean {
	const number = Number(digits);
	return Number.isFinite(number) && (/[.eE]/.test(digits) || Big(digits).eq(number));
}

/** Models like to put JSON into a Markdown code block. */
function withoutFence(text: string): string {
	return (/^```(?:json)?\s([^]*)```$/i.exec(text.trim())?.[1] ?? text).trim();
}

function toJson(value: unknown): unknown {
	const parsed = typeof value === 'string' ? tryParse(withoutFence(value)) : value;
	if (parsed === undefined) {
		throw misfit(value, 'JSON', 'Check its quotes, commas and brackets, or set Type to String.');
	}
	if (typeof value === 'string') {
		for (const [token] of value.matchAll(/"(?:[^"\\]|\\.)*"|[\d.eE+-]{16,}|\d[eE]\+?\d{3,}/g)) {
			if (!token.startsWith('"') && !survivesParsing(token)) {
				throw misfit(token, 'a number that JSON can keep exactly', 'Put it in quotes.');
			}
		}
	}
	return parsed;
}

/** Returns the value in its type. What does not plainly fit is refused, not guessed. */
export function toType(value: unknown, type: Exclude<ValueType, 'file'>): unknown {
	return { string: toText, number: toNumber, boolean: toBoolean, json: toJson }[type](value);
}

/** In decimal, so that 0.1 + 0.2 is 0.3. */
export function add(first: number, second: number): number {
	return toNumber(Big(first).plus(second).toNumber());
}
