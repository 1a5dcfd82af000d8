import {
	asArray,
	asObject,
	isObject,
	type JsonObject,
	shallowEnough,
	tryParse,
} from '../util/json';
import { hasCallFiller } from './agent-text';
import type { MessageRecord } from './codec';
import {
	type Block,
	type Content,
	kindOf,
	type Message,
	type Role,
	type ToolCall,
} from './message';
import { NOTE_PREFIX } from './notices';

const ROLES = new Map<unknown, Role>([
	['human', 'human'],
	['user', 'human'],
	['ai', 'ai'],
	['assistant', 'ai'],
	['model', 'ai'],
	['system', 'system'],
	['developer', 'system'],
	['tool', 'tool'],
	['function', 'tool'],
]);

function roleOf({ type, role }: MessageRecord): Role | undefined {
	const name = type.toLowerCase().replace(/message(chunk)?$/, '');
	return ROLES.get(name === 'generic' || name === 'chat' ? role : name);
}

function asText(value: unknown): string {
	return typeof value === 'string' ? value : JSON.stringify(value);
}

function toBlock(value: unknown): Block {
	const block = asObject(value);
	if (typeof block.type !== 'string') return { type: 'text', text: asText(value) };
	if (block.type === 'text') return { ...block, type: 'text', text: asText(block.text ?? '') };
	return { ...block, type: block.type };
}

function toContent(value: unknown): Content {
	if (!Array.isArray(value)) return asText(value ?? '');
	return value.filter((block) => block !== null).map(toBlock);
}

export function isCallBlock(block: Block): boolean {
	return block.type === 'tool_use' || block.type === 'tool_call';
}

/** Takes LangChain's, OpenAI's and Anthropic's spelling of a call. */
function toCall(call: JsonObject): ToolCall {
	const fn = asObject(call.function);
	const given = call.args ?? call.input ?? fn.arguments ?? {};
	const args =
		typeof given === 'string' ? (shallowEnough(tryParse(given || '{}')) ?? given) : given;
	return {
		id: asText(call.id ?? ''),
		name: asText(call.name ?? fn.name ?? ''),
		args: isObject(args) ? args : { input: args },
		type: 'tool_call',
	};
}

function callsIn(record: MessageRecord, content: Content): ToolCall[] {
	const parse = (calls: unknown) => asArray(calls).filter(isObject).map(toCall);
	const calls = parse(record.tool_calls);
	const elsewhere = [
		...parse(typeof content === 'string' ? [] : content.filter(isCallBlock)),
		...(calls.length > 0 ? [] : parse(asObject(record.additional_kwargs).tool_calls)),
	];
	const ids = new Set(calls.map((call) => call.id));
	for (const call of elsewhere) {
		if (!ids.has(call.id)) calls.push(call);
		ids.add(call.id);
	}
	return calls;
}

/** Gives a record's fields their proper types, or undefined when it has no known role. */
export function normalize(record: MessageRecord): Message | undefined {
	const type = roleOf(record);
	if (!type) return undefined;
	const { name, tool_call_id, tool_calls: _calls, role: _role, text, ...fields } = record;
	const message: Message = {
		...fields,
		type,
		content: toContent(record.content ?? text),
		additional_kwargs: asObject(record.additional_kwargs),
		response_metadata: asObject(record.response_metadata),
	};
	if (kindOf(message) === 'note' && typeof message.content === 'string') {
		const { content } = message;
		message.type = 'system';
		message.content = content.startsWith(NOTE_PREFIX) ? content.slice(NOTE_PREFIX.length) : content;
	}
	if (typeof name === 'string' && name) message.name = name;
	if (type === 'ai') message.tool_calls = callsIn(record, message.content);
	if (hasCallFiller(message)) message.content = '';
	if (type === 'tool') message.tool_call_id = asText(tool_call_id ?? '');
	return message;
}
