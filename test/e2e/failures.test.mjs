// What the history and the inbox say after the model, the channel or the store has failed, and after Retry.
import { randomUUID } from 'node:crypto';

import { expect, inject, onTestFinished, test } from 'vitest';

import { chatPath } from '../../scripts/lib/examples.mjs';
import { scriptedReply } from '../../scripts/lib/model/script.mjs';
import { waitFor } from '../../scripts/lib/processes.mjs';
import { startProxy } from '../../scripts/lib/proxy.mjs';
import { aiNode, baseNode, ourNode } from '../../scripts/lib/workflows.mjs';
import { unique } from '../support/backends.mjs';
import { publishDesk } from '../support/desk.mjs';
import { inboxClient, publishInbox } from '../support/inbox.mjs';
import { lines, questions, useN8n } from '../support/n8n.mjs';
import { exampleWithOutside } from '../support/outside.mjs';

const n8n = useN8n();

/** The example of a bot with an inbox, whose one customer has the key "a". */
async function openShop(options) {
	const { id, url, write, outside } = await publishInbox(n8n, options);
	const inbox = await inboxClient(url);
	return {
		inbox,
		outside,
		write: (text) => write('a', text, { customer: 'c1' }),
		/** Presses Retry on the execution that failed last. */
		async retry() {
			const failed = await waitFor('a failed execution', async () =>
				(await n8n.api.executions(id)).find(({ status }) => status === 'error'),
			);
			const { status } = await n8n.api.rest('POST', `executions/${failed.id}/retry`, {});
			expect(status).toBe('success');
		},
		async history() {
			const { messages } = (await inbox.ask('conversation', { key: 'a' })).transcript;
			return messages.map(({ role, text, delivery }) => `${delivery ?? role}: ${text}`);
		},
		failed: async () => (await inbox.ask('waiting')).failed.map(({ key }) => key),
	};
}

function failOnce(when = () => true) {
	n8n.model.reply = (request) => {
		if (!when(request)) return scriptedReply(request);
		n8n.model.reply = scriptedReply;
		throw new Error('The model is down');
	};
}

test.each([2.2, 3.1])(
	'Retry after the model of Agent %s failed asks and stores the question once',
	async (version) => {
		const shop = await openShop({
			change: (_example, node) => (node('AI Agent').typeVersion = version),
		});
		failOnce();
		expect((await shop.write('Please help')).status).toBe(500);
		await expect.poll(shop.failed).toEqual(['a']);
		await shop.retry();
		expect(await shop.history()).toEqual(['user: Please help', 'assistant: Re: Please help']);
		expect(shop.outside.sent).toEqual([{ to: 'a', text: 'Re: Please help' }]);
		expect(await shop.failed()).toEqual([]);
		expect(lines(n8n.asked().at(-1))).toEqual(['user: Please help']);
	},
);

test('Retry sends nothing once a redelivery has answered the message', async () => {
	const shop = await openShop({
		change: (_example, node) =>
			(node('Message Gate').parameters.messageId = '={{ $json.body.text }}'),
	});
	failOnce();
	await shop.write('Please help');
	await expect.poll(shop.failed).toEqual(['a']);
	await shop.write('Please help');
	await shop.retry();
	expect(
		questions(n8n.asked().at(-1))
			.join()
			.match(/Please help/g),
	).toHaveLength(1);
	expect(shop.outside.sent).toEqual([{ to: 'a', text: 'Re: Please help' }]);
	expect(await shop.history()).toEqual(['user: Please help', 'assistant: Re: Please help']);
});

test('the question is stored once by a Retry after a tool has run, and the team hears of the hand-off once', async () => {
	const shop = await openShop();
	failOnce(({ messages }) => messages.at(-1).role === 'tool');
	expect((await shop.write('Can I talk to a person?')).status).toBe(500);
	await expect.poll(shop.failed).toEqual(['a']);
	await shop.retry();
	const questions = (await shop.history()).filter((line) => line.startsWith('user'));
	expect(questions).toEqual(['user: Can I talk to a person?']);
	expect(
		lines(n8n.asked().at(-1))
			.join()
			.match(/talk to a person/g),
	).toHaveLength(1);
	expect(shop.outside.forwarded).toEqual([{ key: 'a', reason: 'Asked for a person' }]);
	expect(shop.outside.sent).toEqual([{ to: 'a', text: 'A colleague will be with you.' }]);
});

test('Retry answers a message whose store went down during the Quiet Period', async () => {
	const proxy = await startProxy(inject('postgres'));
	onTestFinished(() => proxy.stop());
	const credentials = await n8n.api.credential('postgres', proxy.config);
	const shop = await openShop({
		change(_example, node) {
			node('Postgres Memory').credentials = credentials;
			Object.assign(node('Message Gate').parameters, {
				quietPeriod: 3,
				messageId: '={{ $json.body.text }}',
			});
		},
	});
	await shop.write('Hello');
	// Only a waiting execution reads the store so often.
	const before = proxy.roundTrips;
	const writing = shop.write('Please help');
	await expect.poll(() => proxy.roundTrips, { interval: 20 }).toBeGreaterThan(before + 6);
	proxy.isDown = true;
	proxy.cutAll();
	const { status } = await writing;
	proxy.isDown = false;
	expect(status).toBe(500);
	await shop.retry();
	expect((await shop.history()).slice(2)).toEqual([
		'user: Please help',
		'assistant: Re: Please help',
	]);
});

test('a reply that the channel refuses is uncertain, for staff and for the model', async () => {
	const shop = await openShop();
	shop.outside.onSend = () => 400;
	expect((await shop.write('Please help')).status).toBe(500);
	await expect.poll(shop.history).toEqual(['user: Please help', 'uncertain: Re: Please help']);
	expect(await shop.failed()).toEqual(['a']);
	shop.outside.onSend = () => 200;
	await shop.write('Hello?');
	expect(await shop.failed()).toEqual([]);
	expect(lines(n8n.asked().at(-1)).join('\n')).toMatch(/may not have reached/);
});

test('a bot without a gate has its reply marked too, when the workflow fails after it', async () => {
	const memory = n8n.memory('postgresMemory', { tableName: unique() });
	const send = baseNode('Send', 'stopAndError', 1, { errorMessage: 'refused' });
	const get = ourNode('Get', 'memoryConversations', { operation: 'get' });
	const desk = await publishDesk(n8n, memory, [get], { more: [send], links: [['Agent', 'Send']] });
	await expect(desk.run('Agent', { user: 'ann', text: 'Please help' })).rejects.toThrow('refused');
	await expect
		.poll(async () => (await desk.run('Get', { user: 'ann' }))[0].messages.at(-1))
		.toMatchObject({ text: 'Re: Please help', delivery: 'uncertain' });
});

test("a colleague's reply that goes out by Retry is in the history once", async () => {
	const shop = await openShop();
	await shop.write('Can I talk to a person?');
	shop.outside.onSend = () => 500;
	expect(await shop.inbox.reply('a', 'Here I am')).toBe('uncertain');
	shop.outside.onSend = () => 200;
	await shop.retry();
	expect(shop.outside.sent.at(-1).text).toBe('Here I am');
	const copies = (await shop.history()).filter((line) => line.includes('Here I am'));
	expect(copies).toEqual(['uncertain: Here I am']);
	expect((await shop.inbox.ask('waiting')).conversations).toHaveLength(1);
});

test('a customer who is erased while the model answers is sent nothing', async () => {
	const shop = await openShop();
	await shop.write('Hello');
	n8n.model.reply = async (request) => {
		await shop.inbox.ask('erase', { key: 'a', userKey: 'c1' });
		return scriptedReply(request);
	};
	await shop.write('Erase me');
	expect(shop.outside.sent).toEqual([{ to: 'a', text: 'Re: Hello' }]);
});

test("with an output parser, people see the reply gate's Text", async () => {
	const { example } = await exampleWithOutside(n8n, 'web-chat-hand-off');
	const node = (title) => example.nodes.find(({ name }) => name === title);
	node('When chat message received').webhookId = randomUUID();
	node('Memory Inbox').parameters.path = randomUUID();
	node('AI Agent').parameters.hasOutputParser = true;
	node('Reply Gate').parameters.text = "={{ 'Answer to ' + $json.output.answer }}";
	delete example.connections['Reply Gate'];
	const parser = aiNode('Parser', 'outputParserStructured', 1.3, {
		jsonSchemaExample: '{"answer":"a"}',
	});
	example.nodes.push({ ...parser, position: [0, 0] });
	const toAgent = { node: 'AI Agent', type: 'ai_outputParser', index: 0 };
	example.connections.Parser = { ai_outputParser: [[toAgent]] };
	await n8n.api.publish(example);
	const chat = async (body) =>
		JSON.parse((await n8n.api.webhook(chatPath(example), { sessionId: 'v', ...body })).text);

	expect((await chat({ action: 'sendMessage', chatInput: 'Hi' })).output).toBe('Answer to Hi');
	const { data } = await chat({ action: 'loadPreviousSession' });
	expect(data.map(({ kwargs }) => kwargs.content)).toEqual(['Hi', 'Answer to Hi']);
	const inbox = await inboxClient(`${n8n.api.url}/webhook/${node('Memory Inbox').parameters.path}`);
	expect((await inbox.ask('list')).conversations[0].lastMessage).toBe('Answer to Hi');
	await chat({ action: 'sendMessage', chatInput: 'Thanks' });
	expect(lines(n8n.asked().at(-1))).toContain('assistant: {"answer":"Hi"}');
});
