import { randomUUID } from 'node:crypto';

import { expect, test } from 'vitest';

import { agentNode } from '../../scripts/lib/bot.mjs';
import { scriptedReply } from '../../scripts/lib/model/script.mjs';
import {
	baseNode,
	openAiModel,
	ourNode,
	webhookNode,
	workflow,
} from '../../scripts/lib/workflows.mjs';
import { unique } from '../support/backends.mjs';
import { conversations } from '../support/desk.mjs';
import { lines, questions, useN8n } from '../support/n8n.mjs';

const n8n = useN8n();

const setting = (name, fields) =>
	baseNode(name, 'set', 3.4, { mode: 'raw', jsonOutput: `={{ { ...$json, ${fields} } }}` });
const exitNode = (name) => setting(name, `exit: '${name}'`);

/**
 * A bot with both gates, one customer at a time behind the first, and a desk for its staff. The memory's
 * key is a field that the agent's output lacks.
 */
async function publish({
	before = [],
	after = [],
	tools = [],
	version = 3.1,
	gate,
	store = 'redisMemory',
} = {}) {
	const path = randomUUID();
	const options = { fromBusiness: '={{ $json.fromMe }}', attachment: '={{ $json.kind }}' };
	const incoming = {
		text: '={{ $json.text }}',
		messageId: '={{ $json.id }}',
		quietPeriod: 0,
		options,
	};
	const line = [
		...before,
		agentNode(version, { promptType: 'auto' }),
		...after,
		ourNode('Reply', 'messageGate', { direction: 'reply' }),
		exitNode('Sent'),
	];
	const staff = [
		conversations('Append', {
			operation: 'append',
			role: 'operator',
			text: '={{ $json.text }}',
			pause: true,
		}),
		conversations('Get', { operation: 'get' }),
	];
	const nodes = [
		webhookNode(path),
		baseNode('Source', 'splitOut', 1, { fieldToSplitOut: 'body.items', options: {} }),
		baseNode('Route', 'switch', 3.2, {
			mode: 'expression',
			numberOutputs: 3,
			output: '={{ $json.to ?? 0 }}',
		}),
		baseNode(
			'Files',
			'code',
			2,
			{
				jsCode: `return $input.all().map(({ json }, item) => ({ json, pairedItem: { item }, binary: json.bytes &&
				{ data: { data: Buffer.alloc(json.bytes, json.id).toString('base64'), mimeType: 'audio/ogg' } } }))`,
			},
			{ disabled: !gate?.makesFiles },
		),
		ourNode('Gate', 'messageGate', { ...incoming, ...gate?.parameters }),
		...line,
		...staff,
		...tools,
		exitNode('Paused'),
		exitNode('Skipped'),
		n8n.memory(store, { options: { userKey: '={{ $json.user }}', recall: true } }),
		openAiModel('Model', n8n.openAi),
	];
	const names = ['Gate', ...line.map(({ name }) => name)];
	const links = [
		['Webhook', 'Source'],
		['Source', 'Route'],
		...['Files', 'Append', 'Get'].map((to, output) => ['Route', to, 'main', output]),
		['Files', 'Gate'],
		...names.slice(1).map((name, index) => [names[index], name]),
		...['Gate', 'Reply'].flatMap((from) => [
			[from, 'Paused', 'main', 1],
			[from, 'Skipped', 'main', 2],
		]),
		...['Gate', 'Agent', 'Reply', 'Append', 'Get', ...tools.map(({ name }) => name)].map((to) => [
			'Memory',
			to,
			'ai_memory',
		]),
		...tools.map(({ name }) => [name, 'Agent', 'ai_tool']),
		['Model', 'Agent', 'ai_languageModel'],
	];
	const id = await n8n.api.publish(workflow('Both gates', nodes, links));
	const post = (...items) => n8n.api.webhook(path, { items });
	async function send(...items) {
		const { status, text } = await post(...items);
		if (status !== 200) throw await n8n.api.failure(id, { status, text });
		return JSON.parse(text)[0];
	}
	return {
		post,
		send,
		execution: () => n8n.api.lastExecution(id),
		colleague: (user, text) => send({ to: 1, user, text }),
		history: async (user) =>
			(await send({ to: 2, user })).messages.map(({ role, text }) => `${role}: ${text}`),
	};
}

/** Has the model's next answer wait for `meanwhile`. */
function whileThinking(meanwhile) {
	n8n.model.reply = async (request) => {
		n8n.model.reply = scriptedReply;
		await meanwhile();
		return scriptedReply(request);
	};
}

test.each([
	[2.2, 'postgresMemory'],
	[3.1, 'windowBufferMemory'],
])('Agent %s does not talk over a colleague, on %s', async (version, store) => {
	const bot = await publish({ version, store, after: [setting('Between', 'n: 1')] });
	const user = unique();
	whileThinking(() => bot.colleague(user, 'Approved'));
	const notice = 'A colleague will answer you here.';
	expect(await bot.send({ user, text: 'A refund?' })).toMatchObject({
		exit: 'Paused',
		output: notice,
	});
	expect(await bot.send({ user, text: notice, fromMe: true })).toMatchObject({ reason: 'echo' });
	expect(await bot.send({ user, text: 'Thanks' })).toMatchObject({
		exit: 'Paused',
		output: notice,
	});
	expect(await bot.history(user)).toEqual([
		'user: A refund?',
		'operator: Approved',
		'user: Thanks',
	]);
});

test('a correction during the answer gets the only reply', async () => {
	const bot = await publish();
	const user = unique();
	let second;
	whileThinking(async () => {
		// One of two copies is skipped as soon as the other is in the gate.
		second = [1, 2].map(() => bot.send({ user, id: 2, text: 'no, Friday' }));
		await Promise.race(second);
	});
	expect(await bot.send({ user, id: 1, text: 'Book Monday' })).toEqual({
		exit: 'Skipped',
		reason: 'superseded',
		output: '…',
		handedOff: null,
	});
	const sent = { exit: 'Sent', output: 'Re: no, Friday', handedOff: null, replyTo: null };
	expect(await Promise.all(second)).toContainEqual(sent);
	expect(questions(n8n.asked().at(-1)).join()).toMatch(/Book Monday.*no, Friday/s);
	expect(lines(n8n.asked().at(-1)).join()).not.toContain('Re: Book');
});

test("the reply to the agent's own hand-off goes out", async () => {
	const tools = [ourNode('Desk', 'toolMemory', { actions: ['handOff'] })];
	const bot = await publish({ tools });
	const user = unique();
	const text = 'use Desk {"action":"handOff","text":"angry"}';
	expect(await bot.send({ user, text })).toMatchObject({
		exit: 'Sent',
		handedOff: { reason: 'angry' },
	});
	expect((await bot.send({ user, text: 'hello?' })).exit).toBe('Paused');
});

test("a failure before the agent leaves every customer's message unanswered, once", async () => {
	const failing = baseNode('Fails', 'stopAndError', 1, { errorMessage: 'No transcription' });
	const bot = await publish({ before: [failing] });
	const users = [unique(), unique()];
	const delivery = users.map((user) => ({ user, id: 1, text: `from ${user}` }));
	expect((await bot.post(...delivery)).status).toBe(500);
	expect((await bot.send(...delivery)).reason).toBe('duplicate');
	for (const user of users)
		await expect.poll(() => bot.history(user)).toEqual([`user: from ${user}`]);
});

test('the echo of a reply is skipped, and the owner on the phone takes over', async () => {
	const bot = await publish();
	const user = unique();
	const { output } = await bot.send({ user, id: 1, text: 'Hello' });
	const fromPhone = (id, text) => bot.send({ user, id, text, fromMe: true });
	expect(await fromPhone(2, `*${output}*`)).toMatchObject({ exit: 'Skipped', reason: 'echo' });
	expect(await fromPhone(3, 'I have it')).toMatchObject({ exit: 'Skipped', reason: 'operator' });
	expect((await bot.send({ user, id: 4, text: 'Good' })).exit).toBe('Paused');
	expect((await bot.history(user)).slice(2)).toEqual(['operator: I have it', 'user: Good']);
	await expect(bot.send({ user, text: 'x', fromMe: 'maybe' })).rejects.toThrow(
		/From Business is .*maybe/,
	);
});

test('every file of a burst is there after Ready, and the transcription is what is stored', async () => {
	const transcribe = baseNode('Transcribe', 'code', 2, {
		jsCode: `const { json } = $input.first();
			let chatInput = json.chatInput;
			for (const { binary } of json.attachments) {
				const bytes = await this.helpers.getBinaryDataBuffer(0, binary[0]);
				chatInput = chatInput.replace('[voice]', bytes.length + ' of ' + bytes.toString('utf8', 0, 1));
			}
			return [{ json: { ...json, chatInput }, pairedItem: { item: 0 } }];`,
	});
	const gate = {
		makesFiles: true,
		parameters: { quietPeriod: '={{ $json.kind ? 60 : 0 }}', maxWait: 60 },
	};
	const bot = await publish({ before: [transcribe], gate });
	const user = unique();
	const arrived = async (item) => {
		const copies = [1, 2].map(() => bot.send({ user, kind: 'voice', ...item }));
		await Promise.race(copies);
		return copies;
	};
	const earlier = [
		...(await arrived({ id: 'a', bytes: 100 })),
		...(await arrived({ id: 'b', bytes: 2e6 })),
	];
	expect((await bot.send({ user, id: 'c', text: 'see above' })).exit).toBe('Sent');
	await Promise.all(earlier);
	expect((await bot.history(user))[0]).toBe('user: 100 of a\n2000000 of b\nsee above');
});
