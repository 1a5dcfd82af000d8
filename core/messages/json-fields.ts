// Ranks the fields of a tool's JSON result by how much a later turn is likely to need them.
import { isObject, type JsonObject } from '../util/json';

/** The keys that lead to a field. All items of a list share the paths of their fields. */
export type FieldPath = string;

/** An object with more keys than this is a collection of items, as a list is. */
const MAX_RECORD_KEYS = 60;
/** The fields of a list are judged by this many of its items. */
const SAMPLED_ITEMS = 30;
/** An item without a name keeps this many other fields, which say what its ID stands for. */
const FIELDS_IN_PLACE_OF_NAME = 3;
const LONG_TEXT_CHARS = 80;

const ID_KEY = /(?:^| )(?:ids?|uuid|key|sku|code|number|no|ref|reference)$/;
const NAME_KEY = /(?:^| )(?:name|title|summary|subject|label|error)$/;
const LINK_KEY = /(?:^| )(?:link|url|href)$/;
const DETAIL_KEY =
	/(?:^| )(?:date|time|start|end|due|status|state|price|prices|amount|total|from|to|origin|destination|email|phone)(?: |$)/;
const TECHNICAL_KEY = /(?:^| )(?:etag|uid|kind|hash|token|headers|links?|urls?|zone)(?: |$)/;
/** A word with both letters and digits, or a long number, whatever its field is called. */
const CODE = /^(?:(?=.*\d)(?=.*[a-z])(?!\d{4}-\d\d-\d\d)[\w-]{4,40}|\d{6,})$/i;

/** Fields of a higher rank are left out first. */
const RANK = { essential: 0, detail: 1, other: 2, longText: 3, technical: 4, empty: 5 };

interface Field {
	path: FieldPath;
	/** The path of the list item, or the result, that the field describes. */
	item: FieldPath;
	/** The keys from that item down to the field, as lower-case words. */
	words: string;
	values: unknown[];
}

export function isCollection(value: JsonObject): boolean {
	return Object.keys(value).length > MAX_RECORD_KEYS;
}

function wordsOf(key: string): string {
	return key
		.replace(/(?<=[a-z])(?=[A-Z])/g, ' ')
		.replace(/[\s_.-]+/g, ' ')
		.toLowerCase();
}

/** Whether a field's value is useless once it is cut. */
export function isIdKey(key: string): boolean {
	return [ID_KEY, LINK_KEY].some((pattern) => pattern.test(wordsOf(key)));
}

function fieldsIn(root: unknown): Field[] {
	const fields = new Map<FieldPath, Field>();
	const visit = (value: unknown, path: FieldPath, item: FieldPath, words: string): void => {
		if (Array.isArray(value) || (isObject(value) && isCollection(value))) {
			for (const child of Object.values(value).slice(0, SAMPLED_ITEMS)) {
				if (isObject(child)) visit(child, `${path}/*`, `${path}/*`, '');
				else visit(child, `${path}/*`, item, words);
			}
		} else if (isObject(value)) {
			for (const [key, child] of Object.entries(value))
				visit(child, `${path}/${key}`, item, `${words} ${wordsOf(key)}`);
		} else {
			const field = fields.get(path) ?? { path, item, words, values: [] };
			field.values.push(value);
			fields.set(path, field);
		}
	};
	visit(root, '', '', '');
	return [...fields.values()];
}

function averageChars({ values }: Field): number {
	return values.reduce<number>((sum, value) => sum + String(value).length, 0) / values.length;
}

function rankOf(field: Field, itemHasId: boolean): number {
	const { words, values } = field;
	if (values.every((value) => value === null || value === '')) return RANK.empty;
	if (words === '' || ID_KEY.test(words)) return RANK.essential;
	// A web page is known by its link.
	if (LINK_KEY.test(words) && !itemHasId) return RANK.essential;
	// A value that every item has does not tell the items apart.
	const isRepeated = values.length > 2 && new Set(values).size === 1;
	if (NAME_KEY.test(words))
		return isRepeated && !/^ \w+$/.test(words) ? RANK.other : RANK.essential;
	if (TECHNICAL_KEY.test(words)) return RANK.technical;
	if (values.every((value) => CODE.test(String(value)))) return RANK.essential;
	if (averageChars(field) > LONG_TEXT_CHARS) return RANK.longText;
	return DETAIL_KEY.test(words) && !isRepeated ? RANK.detail : RANK.other;
}

export interface FieldOrder {
	/** The fields that may be left out, in the order in which they are. */
	optional: FieldPath[];
	/** How many of those, from the first, hold nothing or only technical data. */
	needless: number;
}

/** IDs and names are never among the optional fields. */
export function orderFields(root: unknown): FieldOrder {
	const fields = fieldsIn(root);
	const itemsWith = (key: RegExp) =>
		new Set(fields.filter(({ words }) => key.test(words)).map(({ item }) => item));
	const namedItems = itemsWith(NAME_KEY);
	const itemsWithId = itemsWith(ID_KEY);
	const ranked = fields
		.map((field) => ({ ...field, rank: rankOf(field, itemsWithId.has(field.item)) }))
		.filter(({ rank }) => rank > RANK.essential)
		.sort((a, b) => a.rank - b.rank);
	const keptOfItem = new Map<FieldPath, number>();
	const optional = ranked.filter(({ item, rank }) => {
		const kept = keptOfItem.get(item) ?? 0;
		const isText = rank === RANK.longText && kept === 0;
		if (namedItems.has(item) || kept >= FIELDS_IN_PLACE_OF_NAME) return true;
		if (rank > RANK.other && !isText) return true;
		keptOfItem.set(item, kept + 1);
		return false;
	});
	return {
		optional: optional.map(({ path }) => path).reverse(),
		needless: optional.filter(({ rank }) => rank >= RANK.technical).length,
	};
}
