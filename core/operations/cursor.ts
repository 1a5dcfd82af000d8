import { MemoryError } from '../util/errors';
import { isObject, tryParse } from '../util/json';

/** Where a next page starts, as text that is safe in a URL. */
export function toCursor(kind: string, place: object): string {
	return Buffer.from(JSON.stringify({ kind, ...place })).toString('base64url');
}

type Shape<Place> = { [Field in keyof Place]-?: Place[Field] extends number ? 'number' : 'string' };

export function fromCursor<Place>(
	kind: string,
	cursor: string | undefined,
	shape: Shape<Place>,
): Place | undefined {
	if (!cursor?.trim()) return undefined;
	const place = tryParse(Buffer.from(cursor.trim(), 'base64url').toString());
	const fits =
		isObject(place) &&
		place.kind === kind &&
		Object.entries(shape).every(([field, type]) => typeof place[field] === type);
	if (fits) return place as Place;
	throw new MemoryError(
		'Cursor is not one that this operation gave',
		'Pass on "nextCursor" from the page before, unchanged, or leave Cursor empty for the first page.',
	);
}

/** A position that was put into a cursor as text. */
export function positionIn(text: string | undefined): bigint | undefined {
	return text && /^-?\d{1,19}$/.test(text) ? BigInt(text) : undefined;
}
