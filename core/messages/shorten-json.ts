// Shortens JSON by its structure, so that it stays valid and its items keep their IDs and names.
import { isObject, MAX_DEPTH, shallowEnough, tryParse } from '../util/json';
import { type FieldOrder, type FieldPath, isCollection, isIdKey, orderFields } from './json-fields';
import { cutToChars } from './tokens';

/** Only a look-up, because calling a tool that books or sends would do that a second time. */
const NOTE = '[Shortened. If this tool only reads, call it again for the rest.]';
const OPENING = `{"note":"${NOTE}","result":`;
const MORE_ITEMS = /^\[(\d+) more\]$/;

/** The lengths to which long texts are cut, one after the other, before short fields are left out. */
const TEXT_CHARS = [32_000, 16_000, 8000, 4000, 2800, 2000, 1400, 1000, 700, 500, 300, 150, 80];
const LEAST_TEXT_CHARS = 60;
const MAX_ID_CHARS = 400;

const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

interface Detail {
	textChars: number;
	leftOut: ReadonlySet<FieldPath>;
	/** How many items of each list are kept. */
	items: number;
}

/** Parsing would round an ID of 16 digits or more, so such a number is read as text. */
function parseExactly(text: string): unknown {
	if (!/^\s*[[{]/.test(text)) return undefined;
	const value = tryParse(text);
	if (value === undefined || !/[:,[]\s*-?\d{16}/.test(text)) return value;
	return tryParse(
		text.replace(STRING_OR_NUMBER, (token) => (/^-?\d{16,}$/.test(token) ? `"${token}"` : token)),
	);
}

/** n8n's tools often return their JSON as a text inside other JSON. */
function withInnerJson(value: unknown, depth = 0): unknown {
	if (depth >= MAX_DEPTH) return shallowEnough(value, 0);
	const parsed = typeof value === 'string' ? (parseExactly(value) ?? value) : value;
	if (typeof parsed !== 'object' || parsed === null) return parsed;
	const children = parsed as Record<string, unknown>;
	for (const key of Object.keys(children)) children[key] = withInnerJson(children[key], depth + 1);
	return children;
}

/** Writes a value in some detail. Gives undefined as soon as it is longer than `maxChars`. */
function write(root: unknown, detail: Detail, maxChars: number): string | undefined {
	let written = 0;

	const scalar = (value: unknown, key: string): string => {
		const isLong = typeof value === 'string' && value.length > detail.textChars;
		const isWholeId = isLong && value.length <= MAX_ID_CHARS && isIdKey(key);
		const text = JSON.stringify(isLong && !isWholeId ? cutToChars(value, detail.textChars) : value);
		written += text.length;
		return text;
	};

	const members = (entries: Array<[string, unknown]>, pathOf: (key: string) => FieldPath) =>
		entries.flatMap(([key, child]) => {
			const text = visit(child, pathOf(key), key);
			return text === undefined ? [] : `${JSON.stringify(key)}:${text}`;
		});

	const list = (value: unknown[], path: FieldPath, key: string): string | undefined => {
		// The list may have been shortened before.
		const last = value.at(-1);
		const earlier = typeof last === 'string' ? Number(MORE_ITEMS.exec(last)?.[1] ?? 0) : 0;
		const count = value.length - (earlier ? 1 : 0);
		const kept = value.slice(0, Math.min(count, detail.items));
		const parts = kept.flatMap((item) => visit(item, `${path}/*`, key) ?? []);
		if (parts.length === 0 && kept.length > 0) return undefined;
		const more = count - kept.length + earlier;
		if (more > 0) parts.push(`"[${more} more]"`);
		return `[${parts.join(',')}]`;
	};

	/** Gives undefined for a value of which nothing is kept. */
	const visit = (value: unknown, path: FieldPath, key: string): string | undefined => {
		if (written > maxChars) return undefined;
		if (Array.isArray(value)) return list(value, path, key);
		if (!isObject(value)) return detail.leftOut.has(path) ? undefined : scalar(value, key);
		const entries = Object.entries(value);
		const hasItems = isCollection(value);
		const kept = hasItems ? entries.slice(0, detail.items) : entries;
		const parts = members(kept, (child) => `${path}/${hasItems ? '*' : child}`);
		if (parts.length === 0 && entries.length > 0) return undefined;
		if (kept.length < entries.length) parts.push(`"…":"[${entries.length - kept.length} more]"`);
		return `{${parts.join(',')}}`;
	};

	const body = visit(root, '', '');
	if (body === undefined || written > maxChars) return undefined;
	const text = `${OPENING}${body}}`;
	return text.length <= maxChars ? text : undefined;
}

/** The first of `count` ever shorter forms that fits. */
function firstFitting(count: number, formAt: (step: number) => string | undefined) {
	let found: string | undefined;
	let low = 0;
	let high = count;
	while (low < high) {
		const middle = (low + high) >> 1;
		const form = formAt(middle);
		if (form === undefined) low = middle + 1;
		else high = middle;
		found = form ?? found;
	}
	return found;
}

export function isShortenedJson(text: string): boolean {
	return text.startsWith(OPENING);
}

/** A tool's JSON result, which can be written in less and less detail. */
export class JsonResult {
	private readonly order: FieldOrder;

	private constructor(private readonly value: unknown) {
		this.order = orderFields(value);
	}

	/** Gives undefined for a text that is no JSON list or object. */
	static parse(text: string): JsonResult | undefined {
		const value = parseExactly(isShortenedJson(text) ? text.slice(OPENING.length, -1) : text);
		return value === undefined ? undefined : new JsonResult(withInnerJson(value));
	}

	/** The fullest form that fits and has every item. Long texts are cut first, and then fields are left out. */
	withAllItems(maxChars: number): string | undefined {
		const { optional, needless } = this.order;
		const steps = [
			{ textChars: Infinity, fields: 0 },
			...[Infinity, ...TEXT_CHARS].map((textChars) => ({ textChars, fields: needless })),
			...Array.from({ length: optional.length - needless + 1 }, (_, more) => ({
				textChars: LEAST_TEXT_CHARS,
				fields: needless + more,
			})),
		];
		return firstFitting(steps.length, (step) => {
			const { textChars = 0, fields } = steps[step] ?? {};
			const leftOut = new Set(optional.slice(0, fields));
			return write(this.value, { textChars, leftOut, items: Infinity }, maxChars);
		});
	}

	/** Only the IDs and names, of as many items as fit. */
	essentials(maxChars: number): string | undefined {
		const least = { textChars: LEAST_TEXT_CHARS, leftOut: new Set(this.order.optional) };
		// An item takes at least two characters.
		const most = Math.floor(maxChars / 2);
		return firstFitting(most, (step) =>
			write(this.value, { ...least, items: most - step }, maxChars),
		);
	}

	within(maxChars: number): string | undefined {
		return this.withAllItems(maxChars) ?? this.essentials(maxChars);
	}
}

/** Like `cutToChars`, but JSON stays valid. The result is a copy, so the long text can be garbage-collected. */
export function shortenToChars(text: string, chars: number): string {
	if (text.length <= chars) return text;
	return JsonResult.parse(text)?.within(chars) ?? cutToChars(text, chars);
}
