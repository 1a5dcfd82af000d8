import { MemoryError } from '../../util/errors';
import { hasMoreCharsThan } from '../../util/size-limits';
import type { VariableScope } from '../../storage/variables';
import type { ValueType } from './values';

const MAX_NAME_CHARS = 255;
const MAX_VALUE_BYTES = 64 * 1024;
const MAX_FILE_BYTES = 10 * 1024 * 1024;
const MAX_VARIABLES = 1000;

const HOUR = 3600;
const DAY = 24 * HOUR;

export const DEFAULT_IDLE_SECONDS: Record<VariableScope, number> = {
	conversation: HOUR,
	user: 30 * DAY,
};
export const DEFAULT_MAX_TTL = { json: DAY, file: 7 * DAY };

/**
 * For each type, the longest time to live in seconds, which is also its default. Other types have no
 * limit.
 */
export type MaxTtl = Partial<Record<ValueType, number>>;

function overLimit(message: string): MemoryError {
	return new MemoryError(
		message,
		'Nothing was changed. Lasting or shared business data belongs in an n8n Data Table or a database.',
	);
}

export function checkName(name: string): void {
	if (!name.trim()) throw new MemoryError('The variable has no name', 'Fill in Name.');
	if (name.length > MAX_NAME_CHARS || name.includes('\0') || !name.isWellFormed()) {
		throw new MemoryError(
			`A variable's name must be valid text of at most ${MAX_NAME_CHARS} characters`,
			'Use a short name, and put the rest into the value.',
		);
	}
}

export function checkValueSize(name: string, value: unknown): void {
	const isTooLarge =
		hasMoreCharsThan(value, MAX_VALUE_BYTES) ||
		Buffer.byteLength(typeof value === 'string' ? value : (JSON.stringify(value) ?? '')) >
			MAX_VALUE_BYTES;
	if (isTooLarge) throw overLimit(`"${name}" is over the limit of 64 KB`);
}

export function checkFileSize(name: string, bytes: number): void {
	if (bytes > MAX_FILE_BYTES) {
		throw overLimit(`The file for "${name}" takes ${bytes} bytes, over the limit of 10 MB`);
	}
}

export function checkCount(count: number): void {
	if (count > MAX_VARIABLES) throw overLimit('This key would have more than 1,000 variables');
}

/** For how many ms a variable lasts, if it has a time of its own. */
export function lifetimeOf(name: string, ttlSeconds: number, maxSeconds: number | undefined) {
	if (maxSeconds && ttlSeconds > maxSeconds) {
		throw overLimit(
			`The TTL of "${name}", ${ttlSeconds} s, is over the maximum of ${maxSeconds} s for its type`,
		);
	}
	const seconds = ttlSeconds || maxSeconds;
	return seconds ? Math.ceil(seconds * 1000) : undefined;
}
