import { isObject } from '../../../core/util/json';
import type { Flaw } from './values';

const MAX_FIELDS = 8;
const MAX_DEPTH = 6;
const MAX_VISITS = 2000;

/**
 * Only field names of this form are suggested, because others may themselves be data, such as an address or a
 * number.
 */
const PLAIN_NAME = /^[A-Za-z_]{1,30}\d?$/;
const ID_ENDING = /(?:^|_)(?:id|uuid|jid|key)$|[a-z](?:Id|ID|Jid|Key)$/;
const ID_WORD =
	/^(?:user(?:_?name)?|from|sender|channel|thread(?:_ts)?|session|id)$|phone|e_?mail/i;
const SECRET = /api|secret|token|auth|private|access/i;

function isIdLike(name: string, value: unknown): boolean {
	const hasValue = typeof value === 'number' || (typeof value === 'string' && value !== '');
	return hasValue && (ID_ENDING.test(name) || ID_WORD.test(name)) && !SECRET.test(name);
}

/** The paths of an item's fields that are named like an ID, nearest first. */
function idLikeFields(json: unknown): string[] {
	const found: string[] = [];
	const queue = [{ path: '$json', value: json, depth: 0 }];
	for (const { path, value, depth } of queue) {
		if (depth >= MAX_DEPTH || queue.length > MAX_VISITS) continue;
		if (Array.isArray(value)) queue.push({ path: `${path}[0]`, value: value[0], depth: depth + 1 });
		for (const [name, field] of Object.entries(isObject(value) ? value : {})) {
			if (!PLAIN_NAME.test(name)) continue;
			if (isIdLike(name, field)) found.push(`${path}.${name}`);
			if (typeof field === 'object') {
				queue.push({ path: `${path}.${name}`, value: field, depth: depth + 1 });
			}
		}
	}
	return found.slice(0, MAX_FIELDS);
}

export function fieldsAdvice(json: unknown): string {
	const fields = idLikeFields(json).map((path) => `{{ ${path} }}`);
	return fields.length > 0
		? `This item has these ID-like fields: ${fields.join(', ')}.`
		: "This item has no ID-like field. Take one from the trigger, as in {{ $('Trigger name').first().json.userId }}.";
}

/** Each pattern matches the text of one of n8n's expression errors. */
const FIXES_FOR_ERRORS: Array<[RegExp, string]> = [
	[/syntax|unexpected/i, 'The expression is not valid. Check its brackets, quotes and dots.'],
	[
		/node does ?n.t exist|node does not exist/i,
		'No node has that name. Spell it as on the canvas, with the same capitals and spaces.',
	],
	[
		/hasn.t been executed|unexecuted|^connect "|no path back/i,
		'That node does not run before this point. Take the value from a node that does, such as the trigger.',
	],
	[
		/paired ?item|multiple matches|can.t determine which item/i,
		'n8n cannot trace this item back to that node. If that node gives one item, write .first() in place of .item.',
	],
];

export function flawOfError(message: string): Flaw {
	const fix = FIXES_FOR_ERRORS.find(([pattern]) => pattern.test(message))?.[1];
	const gave = `the error "${message}"`;
	return fix ? { gave, fix } : { gave, fix: 'Correct the expression.', needsField: true };
}
