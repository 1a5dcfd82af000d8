import { hash } from 'node:crypto';

import { isObject } from '../json';
import { GEMINI_SIGNATURES } from './merge';
import { callsOf, type Message } from './message';

// Anthropic limits the characters and OpenAI the length.
const PORTABLE_ID = /^[\w-]{1,40}$/;

/** Renames calls whose ID is repeated or not portable. Results must follow in the calls' order. */
export function withUniqueCallIds(messages: Message[]): Message[] {
	const used = new Set<string>();
	const claim = (wanted: string) => {
		let id = wanted;
		while (used.has(id) || !PORTABLE_ID.test(id)) {
			// Nine letters and digits is the one form that Mistral takes too.
			id = hash('sha256', `${used.size}:${id}`).slice(0, 9);
		}
		used.add(id);
		return id;
	};

	let awaited: string[] = [];
	return messages.map((message) => {
		if (message.type === 'tool') return { ...message, tool_call_id: awaited.shift() };
		if (callsOf(message).length === 0) return message;
		const renamed = callsOf(message).map((call) => ({ call, id: claim(call.id) }));
		awaited = renamed.map(({ id }) => id);
		const additional_kwargs = { ...message.additional_kwargs };
		const signatures = additional_kwargs[GEMINI_SIGNATURES];
		if (isObject(signatures)) {
			additional_kwargs[GEMINI_SIGNATURES] = Object.fromEntries(
				renamed
					.filter(({ call }) => Object.hasOwn(signatures, call.id))
					.map(({ call, id }) => [id, signatures[call.id]]),
			);
		}
		const tool_calls = renamed.map(({ call, id }) => ({ ...call, id }));
		return { ...message, additional_kwargs, tool_calls };
	});
}
