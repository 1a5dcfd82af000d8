import { randomUUID } from 'node:crypto';

import { expect } from 'vitest';

import { waitFor } from '../../scripts/lib/processes.mjs';
import { openAiModel } from '../../scripts/lib/workflows.mjs';
import { unique } from './backends.mjs';
import { exampleWithOutside, STAFF, WITH_KEY } from './outside.mjs';

export const basic = ({ user, password }) => ({
	authorization: `Basic ${Buffer.from(`${user}:${password}`).toString('base64')}`,
});

/** Makes the requests of the inbox's page, without a browser. */
export async function inboxClient(url) {
	const html = await waitFor('the inbox', async () => {
		const response = await fetch(url, { headers: basic(STAFF) });
		return response.ok && (await response.text());
	});
	const { token } = JSON.parse(decodeURIComponent(/data-setup="(.*?)"/.exec(html)[1]));
	const send = (body, headers) =>
		fetch(url, { method: 'POST', body: JSON.stringify(body), headers });
	async function ask(action, given) {
		const { result, error } = await (await send({ ...given, action, token })).json();
		if (error) throw new Error(error);
		return result;
	}
	return {
		token,
		send,
		ask,
		/** Gives how it ended. */
		async reply(key, text, id = randomUUID()) {
			await ask('reply', { key, text, id, author: 'Support' });
			await expect.poll(() => ask('delivery', { key, id })).not.toBe('sending');
			return await ask('delivery', { key, id });
		},
		async texts(key) {
			return (await ask('conversation', { key })).transcript.messages.map(({ text }) => text);
		},
	};
}

/**
 * Publishes the inbox example, with another type of memory if `type` is given. `memory` adds to that
 * node's parameters, and `change` may alter the workflow.
 */
export async function publishInbox(n8n, { type, memory: given = {}, options, change } = {}) {
	const { example, outside } = await exampleWithOutside(n8n, 'inbox');
	const node = (title) => example.nodes.find(({ name }) => name === title);
	const [customer, inbox, memory] = ['Customer', 'Memory Inbox', 'Postgres Memory'].map(node);
	Object.assign(customer.parameters, { path: randomUUID(), responseMode: 'lastNode' });
	Object.assign(inbox.parameters, { path: randomUUID(), options });
	node('Message Gate').parameters.quietPeriod = 0;
	if (type)
		Object.assign(memory, {
			type: memory.type.replace('postgresMemory', type),
			credentials: n8n.credentialsFor(type),
		});
	const memoryOptions = { ...memory.parameters.options, namespace: unique(), ...given.options };
	Object.assign(memory.parameters, given, { options: memoryOptions });
	if (memoryOptions.facts) {
		example.nodes.push({ ...openAiModel('Own', n8n.openAi, 'summarizer'), position: [0, 0] });
		const toMemory = { node: memory.name, type: 'ai_languageModel', index: 0 };
		example.connections.Own = { ai_languageModel: [[toMemory]] };
	}
	change?.(example, node);
	const id = await n8n.api.publish({
		...example,
		settings: { ...example.settings, timezone: 'Asia/Tokyo' },
	});
	return {
		id,
		outside,
		memory,
		url: `${n8n.api.url}/webhook/${inbox.parameters.path}`,
		/** A customer's message with files, posted as a form. */
		async upload(chat, text, ...files) {
			const body = new FormData();
			body.set('chat', chat);
			body.set('text', text);
			for (const [index, file] of files.entries()) body.set(`file${index}`, file);
			const address = `${n8n.api.url}/webhook/${customer.parameters.path}`;
			const post = () => fetch(address, { method: 'POST', body, ...WITH_KEY });
			await waitFor('the webhook', async () => (await post()).status !== 404);
		},
		/** A customer's message. It comes back when the workflow has ended. */
		write: (chat, text, more) =>
			n8n.api.webhook(customer.parameters.path, { chat, text, ...more }, WITH_KEY),
	};
}
