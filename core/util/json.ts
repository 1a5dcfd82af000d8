export type JsonObject = Record<string, unknown>;

export function isObject(value: unknown): value is JsonObject {
	return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function asObject(value: unknown): JsonObject {
	return isObject(value) ? value : {};
}

export function asArray(value: unknown): unknown[] {
	return Array.isArray(value) ? value : [];
}

/** Gives undefined for text that is not JSON. */
export function tryParse(text: string): unknown {
	try {
		return JSON.parse(text);
	} catch {
		return undefined;
	}
}

/** Copies a JSON value with every string in it changed, keys included. */
export function mapStrings(value: unknown, change: (text: string) => string): unknown {
	if (typeof value === 'string') return change(value);
	if (Array.isArray(value)) return value.map((item) => mapStrings(item, change));
	if (!isObject(value)) return value;
	return Object.fromEntries(
		Object.entries(value).map(([key, item]) => [change(key), mapStrings(item, change)]),
	);
}

/** Whether every string in a JSON value, keys included, passes a test. */
export function everyString(value: unknown, test: (text: string) => boolean): boolean {
	if (typeof value === 'string') return test(value);
	if (Array.isArray(value)) return value.every((item) => everyString(item, test));
	if (!isObject(value)) return true;
	return Object.keys(value).every((key) => test(key) && everyString(value[key], test));
}

/** Deeper values are cut off before they are stored. */
export const MAX_DEPTH = 100;

function isDeeperThan(value: unknown, levels: number): boolean {
	if (typeof value !== 'object' || value === null) return false;
	if (levels === 0) return true;
	for (const key in value) if (isDeeperThan((value as JsonObject)[key], levels - 1)) return true;
	return false;
}

/** Cuts off nesting that would overflow the stack of whatever walks the value next. */
export function shallowEnough(value: unknown, levels = MAX_DEPTH): unknown {
	if (!isDeeperThan(value, levels)) return value;
	if (levels === 0) return '[nested too deeply]';
	if (Array.isArray(value)) return value.map((item) => shallowEnough(item, levels - 1));
	return Object.fromEntries(
		Object.entries(asObject(value)).map(([key, item]) => [key, shallowEnough(item, levels - 1)]),
	);
}
