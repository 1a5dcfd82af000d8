import { expect, inject, test } from 'vitest';

import { chatPath, loadExample } from '../../scripts/lib/examples.mjs';
import { scriptedReply } from '../../scripts/lib/model/script.mjs';
import { words } from '../../scripts/lib/turns.mjs';
import { redisCommand } from '../support/hosting.mjs';
import { lines, questions, useN8n } from '../support/n8n.mjs';

const n8n = useN8n();

async function publish(name, path) {
	const example = loadExample(name, n8n.credentials);
	const id = await n8n.api.publish(example);
	return async (body) => {
		const { status, text } = await n8n.api.webhook(path ?? chatPath(example), body);
		if (status !== 200) throw new Error(JSON.stringify((await n8n.api.lastExecution(id)).error));
		return JSON.parse(text);
	};
}

test('web chat with a window', async () => {
	const post = await publish('web-chat-window');
	await post({ sessionId: 's', chatInput: 'My name is Alice' });
	expect(await post({ sessionId: 's', chatInput: 'What is my name?' })).toEqual({
		output: 'You said your name is Alice.',
	});
	expect((await post({ sessionId: 's', action: 'loadPreviousSession' })).data).toHaveLength(4);
});

test('a long support chat with a summary', async () => {
	n8n.model.reply = (request) =>
		scriptedReply({ ...request, model: request.model.endsWith('nano') ? 'summarizer' : '' });
	const post = await publish('support-chat-summary');
	for (const chatInput of ['My name is Alice', ...Array(8).fill(words('filler', 300))])
		await post({ sessionId: 's', chatInput });
	expect(await post({ sessionId: 's', chatInput: 'What is my name?' })).toEqual({
		output: 'You said your name is Alice.',
	});
	expect(questions(n8n.asked().at(-1))[0]).toContain('SUMMARY');
});

test("a Slack-style bot with a TTL, an operator's reply and /reset", async () => {
	const post = await publish('slack-style-redis', 'slack-style-bot');
	expect(await post({ user: 'U1', text: 'help' })).toEqual({ text: 'Re: help' });
	await post({ user: 'U1', text: 'Refund approved', from: 'operator' });
	await post({ user: 'U1', text: 'thanks' });
	expect(lines(n8n.asked().at(-1))).toEqual([
		'user: help',
		'assistant: Re: help\n\nRefund approved',
		'user: thanks',
	]);
	expect(await redisCommand(inject('redis'), 'ttl', 'chat:U1__slack-bot')).toBeCloseTo(86_400, -3);
	await post({ user: 'U1', text: '/reset' });
	await post({ user: 'U1', text: 'again' });
	expect(questions(n8n.asked().at(-1))).toEqual(['again']);
});

test('many users in one run', async () => {
	const post = await publish('many-users-loop', 'many-users');
	const messages = [
		[1, 'My name is Alice'],
		[2, 'My name is Bob'],
		[1, 'What is my name?'],
		[2, 'What is my name?'],
	];
	expect(
		(await post({ messages: messages.map(([userId, text]) => ({ userId, text })) })).slice(2),
	).toEqual([
		{ userId: '1', reply: 'You said your name is Alice.' },
		{ userId: '2', reply: 'You said your name is Bob.' },
	]);
});

test('a shop assistant with three lifetimes', async () => {
	const post = await publish('shop-assistant', 'shop-assistant');
	const say = async (customerId, sessionId, text) =>
		(await post({ customerId, sessionId, text })).output;
	const systemMessage = () => n8n.asked().at(-1).messages[0].text;
	await say(
		'c1',
		's1',
		'use Remember_name {"name":"Alice"} + use Remember_address {"address":"1 Elm St"}',
	);
	await say(
		'c1',
		's1',
		'use Add_to_subtotal {"price":4.1} + use Add_to_subtotal {"price":18.2}; use Apply_discount {"code":"TEA10"}',
	);
	await say('c1', 's1', 'hello');
	expect(systemMessage()).toContain(
		'name: Alice\nAddress: 1 Elm St\nSubtotal: 22.3\nDiscount: 10%',
	);
	await say('c1', 's2', 'hello');
	expect(systemMessage()).toContain('name: Alice\nAddress: 1 Elm St\nSubtotal: 0\nDiscount: 0%');
	expect(await say('c1', 's1', '/checkout')).toBe('Order 1 is placed. The total is 20.07.');
	expect(await say('c1', 's2', 'use Past_orders {}')).toMatch(/20\.07.*1 Elm St/);
	expect(await say('c2', 's3', 'use Past_orders {}')).not.toContain('Elm');
	expect(systemMessage()).toContain('name: unknown');
});
