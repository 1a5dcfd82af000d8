import { isObject } from '../../../core/util/json';
import { belongsToMessage, wordsOfPath } from './message-fields';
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

/** These are matched against the words of a field's path. A bare "id" is mostly the message's own. */
const OWNER_OF_ID =
	/ (?:from|sender|user|customer|contacts?|author|visitor|member|chat|conversation|session|thread|channel) id$/;
const SAME_FOR_EVERYONE = / (?:phone number id|display phone number|(?:bot|app|team|instance) id)$/;
const OF_SOMEONE_ELSE =
	/ (?:reply to|forward|context|quoted|entities|callback query message from)\b/;
const OF_ONE_CONVERSATION =
	/ (?:session|chat|conversation|thread|channel)(?: (?:id|key|ts|uuid))?$/;

export type Subject = 'conversation' | 'user';

function isIdLike(name: string, value: unknown): boolean {
	const hasValue = typeof value === 'number' || (typeof value === 'string' && value !== '');
	return hasValue && (ID_ENDING.test(name) || ID_WORD.test(name)) && !SECRET.test(name);
}

function mayIdentify(path: string, subject: Subject): boolean {
	const words = wordsOfPath(path);
	if (path.endsWith('.id') && !OWNER_OF_ID.test(words)) return false;
	if (subject === 'user' && OF_ONE_CONVERSATION.test(words)) return false;
	return !belongsToMessage(path) && !SAME_FOR_EVERYONE.test(words) && !OF_SOMEONE_ELSE.test(words);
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
	return found;
}

const WEB_VISITORS_ID =
	"In a web chat, the visitor's ID has to come from your site's login. Have the page pass it in the chat widget's metadata, and use {{ $json.metadata.userId }}.";

export function fieldsAdvice(json: unknown, subject: Subject = 'conversation'): string {
	const paths = idLikeFields(json).filter((path) => mayIdentify(path, subject));
	const fields = paths.slice(0, MAX_FIELDS).map((path) => `{{ ${path} }}`);
	if (fields.length > 0) return `The input has these ID-like fields: ${fields.join(', ')}.`;
	if (subject === 'user' && isObject(json) && 'sessionId' in json) return WEB_VISITORS_ID;
	return "The input has no ID-like field. Take one from the trigger, as in {{ $('Trigger name').first().json.userId }}.";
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
