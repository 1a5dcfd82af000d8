// One row of an import: its fields by any usual spelling, and its content, which is read or refused.
import { isMedia } from '../messages/message';
import { isCallBlock } from '../messages/normalize';
import { MemoryError } from '../util/errors';
import { asArray, asObject, isObject, type JsonObject } from '../util/json';

export function refusal(message: string, fix: string): MemoryError {
	return new MemoryError(message, `${fix} Nothing was imported.`);
}

export function isBlank(value: unknown): boolean {
	return typeof value === 'string' ? value.trim() === '' : value === undefined || value === null;
}

/** Makes one name of `createdAt`, `created_at` and a sheet's "Created At". */
function plainName(name: string): string {
	return name.toLowerCase().replace(/[\s_-]/g, '');
}

export class Row {
	private readonly fields = new Map<string, unknown>();

	constructor(
		given: JsonObject,
		private readonly number: number,
	) {
		this.add(given);
		// A row of n8n's table, an entry of its list and LangChain's JSON have the message one level down.
		for (const name of ['message', 'data', 'kwargs']) {
			const inner = this.get(name);
			if (!isObject(inner)) continue;
			this.fields.delete(name);
			this.add(inner);
		}
		if (given.lc === 1) this.add({ type: asArray(given.id).at(-1) });
	}

	get(name: string): unknown {
		return this.fields.get(plainName(name));
	}

	/** The first of these fields that is filled in. */
	first(...names: string[]): unknown {
		return names.map((name) => this.get(name)).find((value) => !isBlank(value));
	}

	/** A sheet gives a cell with digits as a number. */
	text(...names: string[]): string | undefined {
		const value = this.first(...names);
		return typeof value === 'string' || typeof value === 'number' ? String(value) : undefined;
	}

	isTrue(name: string): boolean {
		return this.get(name) === true || this.text(name)?.trim().toLowerCase() === 'true';
	}

	/** n8n's Google Sheets node numbers even the rows that are empty. */
	isEmpty(): boolean {
		return [...this.fields].every(([name, value]) => name === 'rownumber' || isBlank(value));
	}

	unreadable(problem: string, fix: string): MemoryError {
		return refusal(`Message ${this.number} ${problem}`, fix);
	}

	private add(fields: JsonObject): void {
		for (const [name, value] of Object.entries(fields)) {
			if (!isBlank(value) || isBlank(this.get(name))) this.fields.set(plainName(name), value);
		}
	}
}

const CONTENT_FIELDS = ['text', 'content', 'parts', 'message'];
const TEXT_TYPES: unknown[] = [undefined, 'text', 'input_text', 'output_text'];
const REASONING_TYPES: unknown[] = ['thinking', 'redacted_thinking', 'reasoning'];

export function unknownContent(row: Row, what: string): MemoryError {
	return row.unreadable(
		`has content that cannot be read: ${JSON.stringify(what.slice(0, 60))}`,
		'Put its words into "text". Write a tool call as "toolCalls": [{ "id", "name", "args" }] on an assistant message, and its result as a message with the role tool and a "toolCallId".',
	);
}

function blocksOf(row: Row, part: unknown): JsonObject[] {
	if (typeof part === 'string') return [{ type: 'text', text: part }];
	const { type, text, thought } = asObject(part);
	// A model's reasoning was never said to anyone.
	if (thought === true || REASONING_TYPES.includes(type)) return [];
	if (TEXT_TYPES.includes(type) && typeof text === 'string') return [{ type: 'text', text }];
	if (typeof type !== 'string')
		throw unknownContent(row, isObject(part) ? Object.keys(part).join(', ') : String(part));
	const block = { ...asObject(part), type };
	if (isCallBlock(block) || isMedia(block)) return [block];
	throw unknownContent(row, type);
}

/** The row's text, attachments and tool calls as content blocks, or undefined if it has no field for them. */
export function contentOf(row: Row, isToolResult: boolean): JsonObject[] | undefined {
	const given = CONTENT_FIELDS.map((name) => row.get(name) ?? undefined);
	const contents = given
		.filter((value) => value !== undefined)
		.map((value) => {
			if (Array.isArray(value)) return value.flatMap((part) => blocksOf(row, part));
			// A sheet's cell may be a number, and a tool may answer in JSON.
			const isSpelledOut = isObject(value) ? isToolResult : typeof value !== 'string';
			return blocksOf(row, isSpelledOut ? JSON.stringify(value) : value);
		});
	return contents.find((blocks) => blocks.some(({ text }) => text !== '')) ?? contents[0];
}
