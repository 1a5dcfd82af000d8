import { beforeAll, describe, expect, inject, test } from 'vitest';

import { chatPath, loadExample } from '../../scripts/lib/examples.mjs';
import { sql } from '../../scripts/lib/servers.mjs';
import { words } from '../../scripts/lib/turns.mjs';
import { ourNode } from '../../scripts/lib/workflows.mjs';
import { questions, useN8n } from '../support/n8n.mjs';

const n8n = useN8n();

const KEY = { name: 'X-Key', value: 'secret' };

/** Gives a function that posts to the example, and whose `sample()` sends the request in its note. */
async function publish(name) {
	const header = await n8n.api.credential('httpHeaderAuth', KEY);
	const example = loadExample(name, { ...n8n.credentials, ...header });
	const id = await n8n.api.publish(example);
	const note = example.nodes.find(({ name }) => name === 'About').parameters.content;
	const [, path, sample] = /webhook\/(\S+)[^]*-d '(.*)'/.exec(note) ?? [];
	if (path) expect((await n8n.api.webhook(path, JSON.parse(sample))).status).toBe(403);
	const post = async (body) => {
		const headers = { [KEY.name]: KEY.value };
		const { status, text } = await n8n.api.webhook(path ?? chatPath(example), body, { headers });
		if (status !== 200) throw new Error((await n8n.api.lastExecution(id)).error.message);
		return JSON.parse(text);
	};
	return Object.assign(post, { sample: () => post(JSON.parse(sample)) });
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
	const post = await publish('support-chat-summary');
	for (const chatInput of ['My name is Alice', ...Array(8).fill(words('filler', 300))])
		await post({ sessionId: 's', chatInput });
	expect(await post({ sessionId: 's', chatInput: 'What is my name?' })).toEqual({
		output: 'You said your name is Alice.',
	});
	expect(questions(n8n.asked().at(-1))[0]).toContain('SUMMARY');
});

test('many users in one run', async () => {
	const post = await publish('many-users-loop');
	expect((await post.sample())[1].reply).toBe('You have not told me your name.');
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

describe('the shop assistant', () => {
	const ADDRESS = 'use Remember_address {"address":"1 Elm St"}';
	const add = (item, quantity = 1) => `use Set_quantity ${JSON.stringify({ item, quantity })}`;
	const discount = (code) => `use Apply_discount {"code":"${code}"}`;
	let post;
	const say = async (customerId, sessionId, text) =>
		(await post({ customerId, sessionId, text })).output;
	const known = async (customerId, sessionId) => {
		await say(customerId, sessionId, 'hello');
		return n8n.asked().at(-1).messages[0].text;
	};
	beforeAll(async () => {
		post = await publish('shop-assistant');
	});

	test('keeps three lifetimes apart', async () => {
		expect((await post.sample()).output).toContain('Two tins');
		await say('c1', 's1', `use Remember_name {"name":"Alice"} + ${ADDRESS}`);
		await say('c1', 's1', `${add('tea')} + ${add('teapot')}; ${discount('TEA10')}`);
		const alice = 'name: "Alice"\nAddress: "1 Elm St"';
		expect(await known('c1', 's1')).toContain(`${alice}\nSubtotal: 22.3\nDiscount: 10%`);
		expect(await known('c1', 's2')).toContain(`${alice}\nSubtotal: 0\nDiscount: 0%`);
		expect(await say('c1', 's1', '/checkout')).toBe('Order 1 is placed. The total is 20.07.');
		expect(await say('c1', 's2', 'use Past_orders {}')).toMatch(
			/1 × tea, 1 × teapot.*20\.07.*1 Elm St/,
		);
		expect(await say('c2', 's3', 'use Past_orders {}')).not.toContain('Elm');
	});

	test("shows a second customer on one browser nothing of the first one's", async () => {
		await say('first', 'browser', `${ADDRESS} + ${add('tea')}`);
		expect(await known('second', 'browser')).toContain('Address: null\nSubtotal: 0');
		expect(questions(n8n.asked().at(-1))).toEqual(['hello']);
		expect(await say('second', 'browser', '/checkout')).toBe('Your cart is empty.');
	});

	test('keeps a discount after a wrong code, and lets no count lower the price', async () => {
		await say('c3', 's', `${discount('tea10')}; ${discount('NOPE')}`);
		await say('c3', 's', `${add('teapot')} + ${add('tea', -4)} + ${add('discount', 90)}`);
		expect(await known('c3', 's')).toContain('Subtotal: 18.2\nDiscount: 10%');
		expect(await say('c3', 's', add('tea', -4))).toMatch(/"value":\s*0\b/);
	});

	test('erases all that it has of a customer', async () => {
		const rowsWith = async (table) =>
			await sql(inject('postgres'), `SELECT FROM ${table} t WHERE t::text LIKE '%leaver%'`);
		await say('leaver', 's', `${ADDRESS} + ${add('tea')}`);
		await say('leaver', 's', '/checkout');
		await say('leaver', 'other', add('teapot'));
		expect(await rowsWith('n8n_chat_histories')).not.toEqual([]);

		expect(await say('leaver', 's', '/erase')).toContain('are erased');
		expect(await rowsWith('n8n_chat_histories')).toEqual([]);
		expect(await known('leaver', 'other')).toContain('Address: null\nSubtotal: 0');
		expect(await say('leaver', 's', 'use Past_orders {}')).not.toContain('Elm');
		expect(await say('c1', 's2', 'use Past_orders {}')).toContain('Elm');
	});

	test('asks for an address, and then places one order for many clicks', async () => {
		await say('c4', 's', add('tea', 2));
		expect(await say('c4', 's', '/checkout')).toBe('Please tell me your address first.');
		await say('c4', 's', ADDRESS);
		const replies = await Promise.all([1, 2, 3, 4].map(() => say('c4', 's', '/checkout')));
		expect(replies.filter((reply) => reply.endsWith('The total is 8.2.'))).toHaveLength(1);
		expect((await say('c4', 's', 'use Past_orders {}')).match(/Elm/g)).toHaveLength(1);
	});
});

test("Memory Variables' tools tell the model what each of them does", async () => {
	const tool = (operation) => [
		ourNode(operation, 'memoryVariablesTool', { operation, key: '={{ $json.user }}', name: 'n' }),
		'ai_tool',
	];
	const bot = await n8n.bot(undefined, { subNodes: [tool('set'), tool('get')] });
	const { tools } = (await bot.say('u', 'q')).body;
	expect(tools.map((given) => given.function.description).sort()).toEqual([
		'Look up the value of a variable in Memory Variables',
		'Store a value under a name in Memory Variables',
	]);
});

test('a customer who comes back in a new chat is known, and another is not', async () => {
	const post = await publish('returning-customer');
	const nameOf = async (customerId, sessionId) =>
		(await post({ customerId, sessionId, text: 'What is my name?' })).output;
	await post.sample();
	expect(await nameOf('c1', 's2')).toBe('You said your name is Alice.');
	expect(await nameOf('c2', 's2')).toBe('You have not told me your name.');
	expect(await nameOf(undefined, 's1')).toBe('You have not told me your name.');
	await expect
		.poll(() =>
			nameOf('c1', crypto.randomUUID()).then(() => JSON.stringify(n8n.asked().map(questions))),
		)
		.toMatch(/Facts about the user[^"]*"The user said: my name is Alice/);
	const text = 'use Memory_Tool {"action":"search","text":"name"}';
	expect((await post({ customerId: 'c1', sessionId: 's3', text })).output).toContain(
		'My name is Alice',
	);
});
