// What the gate stores of a waiting message's own fields. A webhook's item is a whole HTTP request.
import { isObject, type JsonObject, shallowEnough } from '../../util/json';

export const MAX_MEDIA_CHARS = 64 * 1024;
const TOO_LARGE = '[media over 64 KB, not kept]';

/** Matched against a name's letters and digits, in lower case. */
const SECRET_NAME =
	/^(?:headers|auth|pass|pwd|pin|otp|jwt|bearer|sig|cvv|cvc)$|passw(?:or)?d|passphrase|secret|authorization|credential|cookie|signature|token$|(?:api|access|private|auth|media|encryption|signing|licen[cs]e)key/;

const ENCODED = /^(?:data:[^,]{0,200},)?[\w+/=%\r\n-]+$/;

function isSecret(name: string): boolean {
	return SECRET_NAME.test(name.toLowerCase().replace(/[^a-z\d]/g, ''));
}

/** Base64, a data URL, or bytes as JSON spells a Buffer or a Uint8Array. */
function isLargeMedia(value: unknown): boolean {
	if (typeof value === 'string')
		return value.length > MAX_MEDIA_CHARS && ENCODED.test(value.slice(0, 4000));
	const items = Array.isArray(value) || isObject(value) ? (value as Record<number, unknown>) : {};
	return typeof items[0] === 'number' && typeof items[MAX_MEDIA_CHARS] === 'number';
}

function kept(value: unknown): unknown {
	if (isLargeMedia(value)) return TOO_LARGE;
	if (Array.isArray(value)) return value.map(kept);
	// A date, or anything else that knows its own JSON.
	if (!isObject(value) || 'toJSON' in value) return value;
	const fields = Object.entries(value).filter(([name]) => !isSecret(name));
	return Object.fromEntries(fields.map(([name, field]) => [name, kept(field)]));
}

/** The files that the fields hold as base64, and that are too large to be stored with them. */
export function largeMediaIn(fields: JsonObject): string[] {
	const found = (value: unknown): string[] => {
		if (isLargeMedia(value)) return typeof value === 'string' ? [value] : [];
		return Array.isArray(value) || isObject(value) ? Object.values(value).flatMap(found) : [];
	};
	return found(shallowEnough(fields));
}

/** The fields without secrets and large media, at any depth. */
export function storableFields(fields: JsonObject): JsonObject {
	return kept(shallowEnough(fields)) as JsonObject;
}
