// Telegram runs through its real trigger and node, and Slack through its real trigger. WhatsApp Trigger cannot be
// published without Meta, so its data is pinned. The Slack and WhatsApp nodes have fixed hosts, so a request to a
// stand-in takes their place, with their own expressions.
import { randomUUID } from 'node:crypto';

import { describe, expect, onTestFinished, test } from 'vitest';

import { loadExample } from '../../scripts/lib/examples.mjs';
import { scriptedReply } from '../../scripts/lib/model/script.mjs';
import { baseNode } from '../../scripts/lib/workflows.mjs';
import { unique } from '../support/backends.mjs';
import {
	PHOTO,
	slackMessage,
	startTelegram,
	telegramMessage,
	whatsAppChange,
	whatsAppMessage,
} from '../support/channels.mjs';
import { inboxClient } from '../support/inbox.mjs';
import { questions, useN8n } from '../support/n8n.mjs';
import { exampleWithOutside, STAFF } from '../support/outside.mjs';

const n8n = useN8n();

const HAND_OFF = 'use Memory_Tool {"action":"handOff","text":"Wants a person"}';
const nodeOf = (example, title) => example.nodes.find(({ name }) => name === title);

/** Gives the example paths and a namespace of its own. */
function isolate(example, quietPeriod = 0) {
	for (const node of example.nodes) {
		if (node.webhookId) node.webhookId = randomUUID();
		if (node.parameters.path) node.parameters.path = randomUUID();
		if (node.parameters.options?.namespace) node.parameters.options.namespace = unique();
	}
	nodeOf(example, 'Message Gate').parameters.quietPeriod = quietPeriod;
}

function sendToStandIn(node, url, fields) {
	const parameters = Object.entries(fields).map(([name, value]) => ({ name, value }));
	Object.assign(node, {
		type: 'n8n-nodes-base.httpRequest',
		typeVersion: 4.2,
		credentials: undefined,
		parameters: { method: 'POST', url, sendBody: true, bodyParameters: { parameters } },
	});
}

const inboxOf = (example) =>
	inboxClient(`${n8n.api.url}/webhook/${nodeOf(example, 'Memory Inbox').parameters.path}`);

const leadTo = (node) => ({ main: [[{ node, type: 'main', index: 0 }]] });

/** The contents of the files that staff can open in a conversation, in base64. */
async function filesInInbox(inbox, key) {
	const { messages } = (await inbox.ask('conversation', { key })).transcript;
	const files = messages.flatMap((message) => message.files ?? []);
	return await Promise.all(
		files.map(async ({ id }) => (await inbox.ask('file', { key, id })).data),
	);
}

async function ended(id, count) {
	const isOver = ({ status }) => !['new', 'running'].includes(status);
	await expect.poll(async () => (await n8n.api.executions(id)).filter(isOver)).toHaveLength(count);
}

describe('Telegram', () => {
	async function publish(name, change) {
		const telegram = await startTelegram(n8n.api);
		onTestFinished(telegram.stop);
		const login = await n8n.api.credential('httpBasicAuth', STAFF);
		const example = loadExample(name, { ...n8n.credentials, ...login, ...telegram.credential });
		change(example);
		const id = await n8n.api.publish(example);
		const write = (n, fields) => telegram.deliver({ message: telegramMessage(77, n, fields) });
		return { ...telegram, example, id, write };
	}

	test('a bot remembers with no key, sends a list, and keeps a private chat out of a group', async () => {
		const { say, write, sent } = await publish('telegram-postgres', (example) => {
			nodeOf(example, 'Postgres Memory').parameters.options = { namespace: unique(), recall: true };
		});
		expect(await say(77, '* tea <3 & cake')).toBe('Re: * tea <3 & cake');
		await say(77, 'My name is Alice');
		expect(await say(78, 'What is my name?')).toBe('You have not told me your name.');
		expect(await say(77, 'What is my name?')).toBe('You said your name is Alice.');
		await write(9, { text: 'What is my name?', chat: { id: -100, type: 'group' } });
		await expect
			.poll(() => sent)
			.toEqual([{ to: '-100', text: 'You have not told me your name.' }]);
	});

	test('a question in a topic is answered in that topic', async () => {
		const { write, sent } = await publish('telegram-postgres', (example) => {
			nodeOf(example, 'Telegram Trigger').webhookId = randomUUID();
		});
		const chat = { id: -100, type: 'supergroup' };
		await write(1, { text: 'Hello', chat, is_topic_message: true, message_thread_id: 9 });
		await expect.poll(() => sent).toEqual([{ to: '-100', text: 'Re: Hello', topic: 9 }]);
	});

	test('an edit of a message that the gate no longer knows is a correction', async () => {
		const bot = await publish('telegram-hand-off', isolate);
		const message = telegramMessage(77, 1, { text: 'Table for 4' });
		await bot.deliver({ edited_message: { ...message, edit_date: message.date + 90_000 } });
		await ended(bot.id, 1);
		expect(bot.sent).toEqual([]);
		expect(await (await inboxOf(bot.example)).texts('77_77')).toEqual([
			'[Changed an earlier message to:] Table for 4',
		]);
	});

	test('the hand-off example has three expressions', () => {
		const { nodes } = loadExample('telegram-hand-off', {});
		expect(JSON.stringify(nodes).match(/"=\{\{/g)).toHaveLength(3);
	});

	test('a burst with a photo, a redelivery and an edit gets one answer, and one node sends for staff too', async () => {
		const bot = await publish('telegram-hand-off', (example) => isolate(example, 3));
		await bot.write(1, { photo: [{ file_id: 'f' }], caption: 'This one' });
		await bot.write(2, { text: 'is brokn' });
		await bot.write(2, { text: 'is brokn' });
		const edit = telegramMessage(77, 2, { text: 'is broken', edit_date: 1_772_629_300 });
		await bot.deliver({ edited_message: edit });
		await ended(bot.id, 4);
		expect(bot.sent).toEqual([{ to: '77', text: expect.any(String) }]);
		expect(questions(n8n.asked().at(-1))).toContain('[photo]\nThis one\nis broken');
		expect(JSON.stringify(n8n.asked().at(-1).body)).toContain(PHOTO.toString('base64'));

		await bot.write(3, { text: HAND_OFF });
		await ended(bot.id, 5);
		expect(bot.sent.slice(1).map(({ to }) => to)).toEqual(['YOUR-TEAM-CHAT-ID', '77']);
		const inbox = await inboxOf(bot.example);
		const { view } = await inbox.ask('conversation', { key: '77_77' });
		expect(view).toMatchObject({ name: 'Ann Lee', userKey: '77' });
		expect(await filesInInbox(inbox, '77_77')).toEqual([PHOTO.toString('base64')]);
		expect(await inbox.reply('77_77', 'A new_one is on its way')).toBe('sent');
		expect(bot.sent.at(-1)).toEqual({ to: '77', text: 'A new_one is on its way' });
	});

	test("an item's own chatInput wins, and the tool remembers the sender with no User Key", async () => {
		const value = 'use Memory_Tool {"action":"remember","text":"Likes tea"}';
		const bot = await publish('telegram-hand-off', (example) => {
			isolate(example);
			const assignments = [{ id: 'a', name: 'chatInput', type: 'string', value }];
			const transcribe = baseNode('Transcribe', 'set', 3.4, { assignments: { assignments } });
			example.nodes.push({ ...transcribe, position: [0, 0] });
			example.connections.Transcribe = example.connections['Telegram Trigger'];
			example.connections['Telegram Trigger'] = leadTo('Transcribe');
			nodeOf(example, 'Memory Tool').parameters.actions = ['remember'];
		});
		await bot.write(1, { voice: { file_id: 'v' } });
		await ended(bot.id, 1);
		expect(questions(n8n.asked()[0])).toEqual([value]);
		expect(bot.sent).toEqual([{ to: '77', text: expect.stringContaining('Stored') }]);
	});

	test('the inbox can answer a bot that has no gate', async () => {
		const bot = await publish('telegram-hand-off', (example) => {
			isolate(example);
			example.connections['Telegram Trigger'] = example.connections['Message Gate'];
			for (const name of ['Message Gate', 'AI Agent']) delete example.connections[name];
			Object.assign(nodeOf(example, 'AI Agent').parameters, {
				promptType: 'define',
				text: '={{ $json.message.text }}',
			});
		});
		await bot.write(1, { text: 'Hello' });
		await ended(bot.id, 1);
		await (await inboxOf(bot.example)).reply('77_77', 'Hi');
		expect(bot.sent).toEqual([{ to: '77', text: 'Hi' }]);
	});

	test("a prompt that was left at the trigger's text loses no message, and is named", async () => {
		const bot = await publish('telegram-hand-off', (example) => {
			isolate(example, 2);
			Object.assign(nodeOf(example, 'AI Agent').parameters, {
				promptType: 'define',
				text: "=Customer: {{ $('Telegram Trigger').item.json.message.text }}",
			});
		});
		await bot.write(1, { text: 'my order' });
		await bot.write(2, { text: 'is late' });
		await ended(bot.id, 2);
		expect(await (await inboxOf(bot.example)).texts('77_77')).toEqual([
			'my order',
			'Customer: is late',
			'Re: Customer: is late',
		]);
		expect((await n8n.api.lastExecution(bot.id)).text).toContain('has only one of them');

		// The trigger has a photo's words in another field, so the prompt has none of these.
		await bot.write(3, { text: 'look' });
		await bot.write(4, { photo: [{ file_id: 'f' }], caption: 'the box' });
		await ended(bot.id, 4);
		const texts = await (await inboxOf(bot.example)).texts('77_77');
		expect(texts.slice(3, 5)).toEqual(['look', '[photo]\nthe box']);
		expect((await n8n.api.lastExecution(bot.id)).text).toContain('has none of them');
	});
});

test('Slack: a mention is answered once and in its thread, and the bot does not answer itself', async () => {
	const { example, outside } = await exampleWithOutside(n8n, 'slack-redis');
	isolate(example);
	const [trigger, send] = ['Slack Trigger', 'Send Message'].map((name) => nodeOf(example, name));
	trigger.credentials = await n8n.api.credential('slackApi', { accessToken: 'none' });
	const { channelId, text, otherOptions } = send.parameters;
	const thread = otherOptions.thread_ts.replyValues.thread_ts;
	sendToStandIn(send, `${outside.url}/messages`, { to: channelId.value, text, thread });
	const id = await n8n.api.publish(example);
	const mention = {
		channel: 'C1',
		channel_type: 'channel',
		thread_ts: '1.5',
		text: 'What is my name?',
	};
	const events = [
		slackMessage(7, 1, { text: 'My name is Alice' }),
		slackMessage(7, 2, { text: 'Nice to meet you, Alice.', user: 'UBOT', bot_id: 'B1' }),
		slackMessage(7, 3, { text: 'What is my name?' }),
		slackMessage(7, 4, mention),
		slackMessage(7, 4, { ...mention, type: 'app_mention' }),
	];
	for (const [index, event] of events.entries()) {
		const headers = { 'x-slack-request-timestamp': String(Math.round(Date.now() / 1000)) };
		await n8n.api.webhook(`${trigger.webhookId}/webhook`, { event }, { headers });
		await ended(id, index + 1);
	}
	expect(outside.sent).toMatchObject([
		{ to: 'D7', text: 'Nice to meet you, Alice.' },
		{ to: 'D7', text: 'You said your name is Alice.' },
		{ to: 'C1', text: 'You have not told me your name.', thread: '1.5' },
	]);
});

describe('WhatsApp', () => {
	const says = (user, n, body, more) => whatsAppMessage(user, n, { text: { body }, ...more });

	async function setUp(change) {
		const { example, outside } = await exampleWithOutside(n8n, 'whatsapp-hand-off');
		isolate(example);
		const url = `${outside.url}/messages`;
		const send = nodeOf(example, 'Send Message');
		sendToStandIn(send, url, {
			to: send.parameters.recipientPhoneNumber,
			text: send.parameters.textBody,
		});
		const find = nodeOf(example, 'Find the file');
		sendToStandIn(find, `${outside.url}/media`, { id: find.parameters.mediaGetId });
		for (const name of ['Send by user ID', 'Send again'])
			Object.assign(nodeOf(example, name).parameters, { url, authentication: 'none' });
		nodeOf(example, 'Download the file').parameters.authentication = 'none';
		change?.(example, outside);

		// The published copy is only for the inbox, and has no WhatsApp Trigger.
		const connections = { ...example.connections, 'WhatsApp Trigger': undefined };
		const nodes = example.nodes.filter(({ name }) => name !== 'WhatsApp Trigger');
		await n8n.api.publish({ ...example, nodes, connections });
		const { id } = await n8n.api.create(example);
		async function run(...changes) {
			const items = changes.map((fields) => ({ json: whatsAppChange(fields) }));
			await n8n.api.rest('PATCH', `workflows/${id}`, { pinData: { 'WhatsApp Trigger': items } });
			const triggerToStartFrom = { name: 'WhatsApp Trigger' };
			await n8n.api.rest('POST', `workflows/${id}/run`, { triggerToStartFrom });
			return await n8n.api.lastExecution(id);
		}
		return {
			outside,
			run,
			inbox: await inboxOf(example),
			/** Gives the data of the execution. */
			async deliver(...changes) {
				const execution = await run(...changes);
				expect(execution.error).toBeUndefined();
				return execution;
			},
		};
	}

	test('each message of a delivery is kept with its own customer, whose number comes and goes', async () => {
		const { outside, inbox, deliver } = await setUp();
		const interactive = {
			type: 'button_reply',
			button_reply: { id: 'c', title: 'Cancel my order' },
		};
		const button = whatsAppMessage(2, 1, { type: 'interactive', interactive });
		await deliver(
			{ messages: [says(1, 1, 'Hello'), button, says(1, 2, 'My name is Alice')] },
			{ messages: [says(3, 1, HAND_OFF)] },
		);
		expect(outside.sent).toHaveLength(3);
		expect(outside.sent).toContainEqual({ to: '15552', text: 'Re: Cancel my order' });
		expect(outside.sent).toContainEqual({
			to: '15553',
			text: expect.stringContaining('colleague'),
		});
		expect((await inbox.texts('900_US.1'))[0]).toBe('Hello\nMy name is Alice');

		await deliver({ messages: [says(1, 3, 'What is my name?', { from: undefined })] });
		expect(outside.sent.at(-1)).toMatchObject({
			recipient: 'US.1',
			text: { body: 'You said your name is Alice.' },
		});

		const { runData } = await deliver({ messages: [says(3, 2, 'Anyone?')] });
		expect(runData['Message Gate'][0].data.main[1][0].json.replyTo).toBe('15553');
		await inbox.reply('900_US.3', 'Yes');
		expect(outside.sent.at(-1)).toEqual({ to: '15553', text: 'Yes' });
	});

	const photo = (user, n, id) =>
		whatsAppMessage(user, n, { type: 'image', image: { id, caption: 'This one' } });

	test('a photo or a voice message reaches the inbox, and one that cannot be fetched loses no message', async () => {
		const { inbox, deliver } = await setUp();
		const voice = whatsAppMessage(3, 1, { type: 'audio', audio: { id: 'v', voice: true } });
		await deliver({
			messages: [photo(2, 1, 'expired'), says(1, 1, 'Look'), photo(1, 2, 'p'), voice],
		});
		expect(await filesInInbox(inbox, '900_US.3')).toHaveLength(1);
		expect(await filesInInbox(inbox, '900_US.1')).toEqual([PHOTO.toString('base64')]);
		expect((await inbox.texts('900_US.1'))[0]).toBe('Look\n[image]\nThis one');
		expect(JSON.stringify(n8n.asked())).toContain(PHOTO.toString('base64'));
		expect(await filesInInbox(inbox, '900_US.2')).toEqual([]);
		expect((await inbox.texts('900_US.2'))[0]).toBe('[image]\nThis one');
	});

	test("a file that was added to a whole delivery stays out of another customer's chat", async () => {
		const { inbox, deliver } = await setUp((example, outside) => {
			nodeOf(example, 'Download the file').parameters.url = `${outside.url}/photo`;
			example.connections['WhatsApp Trigger'] = leadTo('Download the file');
			example.connections['Download the file'] = leadTo('Message Gate');
		});
		await deliver({ messages: [photo(1, 1, 'p'), says(2, 1, 'Hello')] });
		expect(await filesInInbox(inbox, '900_US.1')).toHaveLength(1);
		expect(await filesInInbox(inbox, '900_US.2')).toEqual([]);
	});

	test('a refused reply marks only its own chat, and Retry sends only that one', async () => {
		const { outside, inbox, run } = await setUp();
		outside.onSend = ({ to }) => (to === '15552' ? 400 : 200);
		const hidden = says(3, 1, 'three', { from: undefined });
		const { id } = await run({ messages: [says(1, 1, 'one'), says(2, 1, 'two'), hidden] });
		expect(outside.sent.map(({ to, recipient }) => to ?? recipient)).toEqual(['15551', 'US.3']);
		const failed = async () =>
			(await inbox.ask('list', { state: 'failed' })).conversations.map(({ key }) => key);
		await expect.poll(failed).toContain('900_US.2');

		outside.onSend = () => 200;
		await n8n.api.rest('POST', `executions/${id}/retry`, {});
		expect(outside.sent.slice(2)).toMatchObject([{ to: '15552', text: { body: 'Re: two' } }]);
		expect(await failed()).toEqual(['900_US.2']);
	});

	test('each burst of a backlog in one delivery is stored once, with its own answer', async () => {
		const { inbox, deliver } = await setUp();
		const texts = Array.from({ length: 52 }, (_, n) => `m${n}`);
		await deliver({ messages: texts.map((text, n) => says(1, n, text)) });
		const bursts = [texts.slice(0, 50).join('\n'), 'm50\nm51'];
		const stored = await inbox.texts('900_US.1');
		expect(stored.slice(0, 3)).toEqual([bursts[0], expect.stringMatching(/^Re: m0/), bursts[1]]);
		expect(stored.slice(3)).toEqual([`Re: ${bursts[1]}`]);
	});

	test('the team hears of a hand-off after which the model failed', async () => {
		const { outside, deliver } = await setUp();
		n8n.model.reply = (request) => {
			if (request.messages.at(-1).role === 'tool') throw new Error('The model is down');
			return scriptedReply(request);
		};
		await deliver({ messages: [says(1, 1, HAND_OFF)] });
		expect(outside.forwarded).toEqual([{ text: 'A customer is waiting in the inbox.' }]);
	});

	test('a failed agent and a failed delivery mark only their own chats', async () => {
		const { outside, inbox, deliver } = await setUp();
		n8n.model.reply = (request) => {
			if (request.messages.at(-1).text === 'breaks') throw new Error('The model is down');
			return scriptedReply(request);
		};
		await deliver({ messages: [says(1, 1, 'breaks'), says(2, 1, 'two'), says(3, 1, 'three')] });
		expect(outside.sent.map(({ text }) => text).sort()).toEqual(['Re: three', 'Re: two']);

		const status = (user, word) => ({
			id: `s${user}`,
			status: word,
			recipient_user_id: `US.${user}`,
		});
		const { runData } = await deliver({ statuses: [status(2, 'failed'), status(3, 'read')] });
		const skipped = runData['Message Gate'][0].data.main[2];
		expect(skipped.map(({ json }) => json.reason)).toEqual(['deliveryFailed', 'noText']);
		const { conversations } = await inbox.ask('list', { state: 'failed' });
		expect(conversations.map(({ key }) => key).sort()).toEqual(['900_US.1', '900_US.2']);
		const { transcript } = await inbox.ask('conversation', { key: '900_US.2' });
		expect(transcript.messages.at(-1).delivery).toBe('uncertain');
	});
});
