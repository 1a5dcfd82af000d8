import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';

import { describe, expect, test } from 'vitest';

import { agentNode } from '../../scripts/lib/bot.mjs';
import {
	aiNode,
	openAiModel,
	ourNode,
	webhookNode,
	workflow,
} from '../../scripts/lib/workflows.mjs';
import { unique } from '../support/backends.mjs';
import { PHOTO } from '../support/channels.mjs';
import { questions, useN8n } from '../support/n8n.mjs';

const n8n = useN8n();

const memory = (name, parameters = {}) => ourNode(name, 'windowBufferMemory', parameters);
const REMEMBER = 'use Tool {"action":"remember","text":"Likes tea"}';

function chatTrigger() {
	const parameters = { public: true, options: { loadPreviousSession: 'memory' } };
	return aiNode('Chat', 'chatTrigger', 1.3, parameters, { webhookId: randomUUID() });
}

/** Publishes an agent with a model and the node "Memory", and whatever else is given. */
async function publish(nodes, links, { agent = {}, parameters } = {}) {
	const all = [
		...nodes,
		agentNode(3.1, { promptType: 'auto', ...agent }),
		openAiModel('Model', n8n.openAi),
		memory('Memory', parameters),
	];
	const wired = [
		['Model', 'Agent', 'ai_languageModel'],
		['Memory', 'Agent', 'ai_memory'],
		...links,
	];
	const id = await n8n.api.publish(workflow('Wiring', all, wired));
	const execution = () => n8n.api.lastExecution(id);
	return {
		execution,
		async hintsOf(name) {
			const runs = (await execution()).runData[name];
			return runs.flatMap(({ hints = [] }) => hints.map(({ message }) => message)).join('\n');
		},
	};
}

describe('a second memory node', () => {
	async function chatWith(options, secondOptions) {
		const chat = chatTrigger();
		const bot = await publish(
			[
				chat,
				ourNode('Gate', 'messageGate', { quietPeriod: 0 }),
				ourNode('Tool', 'toolMemory', {}),
				memory('Second', { options: secondOptions }),
			],
			[
				['Chat', 'Gate'],
				['Gate', 'Agent'],
				['Tool', 'Agent', 'ai_tool'],
				...['Chat', 'Gate', 'Tool'].map((to) => ['Second', to, 'ai_memory']),
			],
			{ parameters: { options } },
		);
		const body = { sessionId: unique(), person: 'ann', chatInput: REMEMBER };
		const { text } = await n8n.api.webhook(`${chat.webhookId}/chat`, body);
		return { ...bot, answer: text };
	}
	const BY_PERSON = { userKey: '={{ $json.person }}' };

	test('is named with the fix, and its tool stores nothing', async () => {
		const { hintsOf, answer } = await chatWith(BY_PERSON, BY_PERSON);
		expect(await hintsOf('Gate')).toContain('drag a connection from "Memory" to "Gate"');
		expect(await hintsOf('Memory')).toContain('drag a connection from "Memory" to "Chat"');
		expect(await hintsOf('Memory')).toContain('drag a connection from "Memory" to "Tool"');
		expect(answer).toContain('holds other conversations');
	});

	test("is fine if it leads to the agent's conversations", async () => {
		const { hintsOf, answer } = await chatWith(BY_PERSON, { ...BY_PERSON, namespace: 'Memory' });
		expect(await hintsOf('Gate')).toBe('');
		expect(await hintsOf('Memory')).not.toContain('other conversations');
		expect(answer).toContain('Stored');
	});
});

test('Remember without a User Key is named on the memory and on the tool', async () => {
	const chat = chatTrigger();
	const { hintsOf } = await publish(
		[chat, ourNode('Tool', 'toolMemory', {})],
		[
			['Chat', 'Agent'],
			['Tool', 'Agent', 'ai_tool'],
			...['Chat', 'Tool'].map((to) => ['Memory', to, 'ai_memory']),
		],
	);
	await n8n.api.webhook(`${chat.webhookId}/chat`, { sessionId: unique(), chatInput: REMEMBER });
	expect(await hintsOf('Memory')).toMatch(/Remember and Forget in "Tool".*add User Key/);
	expect(await hintsOf('Tool')).toMatch(/Remember and Forget in "Tool".*add User Key/);
});

test('a key that names the Chat Trigger loads the previous session', async () => {
	const chat = chatTrigger();
	const parameters = {
		sessionIdType: 'customKey',
		sessionKey: "={{ $('Chat').item.json.sessionId }}",
	};
	await publish(
		[chat],
		[
			['Chat', 'Agent'],
			['Memory', 'Chat', 'ai_memory'],
		],
		{ parameters },
	);
	const post = (body) => n8n.api.webhook(`${chat.webhookId}/chat`, { sessionId: 's', ...body });
	await post({ chatInput: 'Hello' });
	const { status, text } = await post({ action: 'loadPreviousSession' });
	expect(status).toBe(200);
	expect(JSON.parse(text).data).toHaveLength(2);
});

test('a Webhook beside a Chat Trigger is told what to set', async () => {
	const path = randomUUID();
	const { execution } = await publish(
		[chatTrigger(), webhookNode(path)],
		[
			['Chat', 'Agent'],
			['Webhook', 'Agent'],
			['Memory', 'Chat', 'ai_memory'],
		],
		{ agent: { promptType: 'define', text: '={{ $json.body.text }}' } },
	);
	await n8n.api.webhook(path, { userId: 'ann', text: 'Hello' });
	const { message, description } = (await execution()).error;
	expect(message).toMatch(/^"Webhook" started this run, and gives no session ID/);
	expect(description).toMatch(/sets the field sessionId.*{{ \$json.body.userId }}/);
});

test('Conversations without a session ID names its own option', async () => {
	const { fail } = await n8n.flow(ourNode('Read', 'memoryConversations', { operation: 'get' }), [
		[memory('Memory'), 'ai_memory'],
	]);
	expect(await fail({})).toContain('On "Read", add the option Session Key');
});

describe('a gate behind a Webhook', () => {
	async function publishGate(gate, respond = {}) {
		const path = randomUUID();
		const webhook = webhookNode(path);
		Object.assign(webhook.parameters, respond);
		const bot = await publish(
			[webhook, ourNode('Gate', 'messageGate', { quietPeriod: 0, ...gate })],
			[
				['Webhook', 'Gate'],
				['Gate', 'Agent'],
				['Memory', 'Gate', 'ai_memory'],
			],
			{ parameters: { sessionIdType: 'customKey', sessionKey: '={{ $json.query.user }}' } },
		);
		return { ...bot, post: (body, options) => n8n.api.webhook(`${path}?user=ann`, body, options) };
	}
	const TEXT = { text: '={{ $json.body.text }}' };

	test.each([
		[{}, "Drag the field with the user's words into Text"],
		[{ text: '={{ $json.text }}' }, 'Set Text to {{ $json.body.text }}'],
	])('fails with the fix if its Text is %j', async (gate, fix) => {
		const { post, execution } = await publishGate(gate);
		await post({ text: 'Hello' });
		expect((await execution()).error.description).toContain(fix);
	});

	test('warns of a misspelt field, and of a Webhook that waits for the last node', async () => {
		const { post, hintsOf } = await publishGate(TEXT, { responseData: 'firstEntryJson' });
		expect((await post({ txt: 'Hello' })).status).toBe(500);
		expect(await hintsOf('Gate')).toContain('Text found nothing');
		expect(await hintsOf('Gate')).toContain('gets HTTP 500');
	});

	test('passes a file without text on to the agent, though a later message takes the burst over', async () => {
		const { post } = await publishGate({ ...TEXT, quietPeriod: 2 }, { responseMode: 'onReceived' });
		await post(undefined, { body: PHOTO, headers: { 'content-type': 'image/png' } });
		await sleep(700);
		await post({ text: 'What is this?' });
		await expect.poll(() => n8n.asked()).toHaveLength(1);
		expect(questions(n8n.asked()[0])).toContain('[image]\nWhat is this?');
		expect(JSON.stringify(n8n.asked()[0].body)).toContain(PHOTO.toString('base64'));
	});
});
