// Tells what Import was given. It imports nothing heavy, because a memory node asks too.
import { isObject, type JsonObject } from '../../util/json';

export function isExportItem(value: unknown): value is JsonObject {
	return isObject(value) && 'sessionMemoryExport' in value;
}

export function isUserExport(value: unknown): value is JsonObject {
	return (
		isObject(value) &&
		typeof value.userKey === 'string' &&
		Array.isArray(value.conversations) &&
		'mergedKeys' in value
	);
}
