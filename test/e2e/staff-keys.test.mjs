// How a staff workflow names a chat, and what it is told when it names none.
import { randomUUID } from 'node:crypto';

import { expect, test } from 'vitest';

import { agentNode } from '../../scripts/lib/bot.mjs';
import { aiNode, openAiModel, ourNode, workflow } from '../../scripts/lib/workflows.mjs';
import { unique } from '../support/backends.mjs';
import { conversations, publishDesk } from '../support/desk.mjs';
import { useN8n } from '../support/n8n.mjs';

const n8n = useN8n();
const [key, userKey, text] = ['chat', 'customer', 'text'].map((name) => `={{ $json.${name} }}`);
const node = (operation, options, rest) =>
	conversations(operation, { operation, options, ...rest });
const hintsOf = async ({ execution }, name) =>
	((await execution()).runData[name][0].hints ?? []).map(({ message }) => message);

test('a staff workflow takes over a chat that is behind a Chat Trigger', async () => {
	const tableName = unique();
	const webhookId = randomUUID();
	const chat = unique();
	const memoryCalled = (name) =>
		n8n.memory('postgresMemory', { tableName, sessionIdType: 'fromInput' }, name);
	const nodes = [
		aiNode('Chat', 'chatTrigger', 1.3, { public: true, options: {} }, { webhookId }),
		ourNode('Gate', 'messageGate', { quietPeriod: 0 }),
		agentNode(3.1, { promptType: 'auto' }),
		memoryCalled('Shop memory'),
		openAiModel('Model', n8n.openAi),
	];
	await n8n.api.publish(
		workflow('Chat', nodes, [
			['Chat', 'Gate'],
			['Gate', 'Agent'],
			['Model', 'Agent', 'ai_languageModel'],
			...['Gate', 'Agent'].map((to) => ['Shop memory', to, 'ai_memory']),
		]),
	);
	const say = (chatInput) => n8n.api.webhook(`${webhookId}/chat`, { sessionId: chat, chatInput });
	const operations = () => [node('pause', { key }), node('get', { key })];
	await say('one');

	const wrong = await publishDesk(n8n, memoryCalled('Staff memory'), operations());
	expect(await wrong.run('pause', { chat })).toMatchObject([
		{ existed: false, nearMatch: { key: chat, namespace: 'Shop_memory' } },
	]);
	expect(await hintsOf(wrong, 'pause')).toEqual([
		expect.stringMatching(/namespace "Staff_memory".*namespace "Shop_memory".*Keep Bots Apart/),
	]);
	await say('two');

	const desk = await publishDesk(n8n, memoryCalled('Shop memory'), operations());
	expect(await desk.run('pause', { chat })).toEqual([
		{ key: chat, pausedUntil: expect.any(String), existed: true, seenByGate: true },
	]);
	expect(await hintsOf(desk, 'pause')).toEqual([]);
	await say('three');
	const [{ messages }] = await desk.run('get', { chat, sessionId: 'another' });
	expect(messages.map((message) => message.text)).toEqual([
		'one',
		'Re: one',
		'two',
		'Re: two',
		'three',
	]);
});

test("the node's own keys replace the memory's, and an empty one never falls back to those", async () => {
	const memory = n8n.memory('windowBufferMemory', { options: { userKey: '={{ $json.user }}' } });
	const { run } = await publishDesk(n8n, memory, [
		node('append', { key, userKey }, { role: 'user', text }),
		node('getUser', { userKey }),
		node('eraseUser', { userKey }),
		node('list', {}),
		node('delete', { key }),
		node('undo', { key: '' }),
		node('deleteFact', { userKey: '' }, { factId: 'f' }),
		node('resume', { key: "={{ 'a b '.repeat(262145) }}" }),
	]);
	const user = 'mine';
	await run('Agent', { user, text: 'q' });
	await run(
		'append',
		{ user, chat: 'a', customer: 'alice', text: 'one' },
		{ user, chat: 'b', customer: null, text: 'two' },
	);
	expect(await run('getUser', { user, customer: 'alice' })).toMatchObject([
		{ userKey: 'alice', conversations: ['a'] },
	]);
	for (const [operation, item, error] of [
		['delete', {}, 'The Session Key of "delete" {{ $json.chat }} gave nothing'],
		['delete', { chat: ' ' }, 'gave empty text'],
		['undo', {}, 'The Session Key of "undo" "" gave empty text'],
		['resume', {}, 'over the limit of 1 MB'],
		['eraseUser', {}, 'The option User Key names nobody'],
		[
			'eraseUser',
			{ customer: {} },
			'The User Key of "eraseUser" {{ $json.customer }} gave an object',
		],
		['deleteFact', {}, 'The option User Key names nobody'],
	])
		await expect(run(operation, { user, ...item })).rejects.toThrow(error);
	const listed = (await run('list', {})).map((it) => `${it.key} ${it.userKey} ${it.lastMessage}`);
	expect(listed.sort()).toEqual(['a alice one', 'b null two', 'mine mine Re: q']);
});

test('a take-over of a chat that is not there says so each time, as does one with no gate', async () => {
	const desk = await publishDesk(n8n, n8n.memory('windowBufferMemory', { storage: 'file' }), [
		node('pause', { key }),
		node('append', { key }, { text: 'Hello' }),
	]);
	await desk.run('Agent', { user: '15550100', text: 'q' });
	for (const operation of ['pause', 'append', 'pause']) {
		expect(await desk.run(operation, { chat: '+15550100' })).toMatchObject([
			{ key: '+15550100', existed: false, nearMatch: { key: '15550100', namespace: '' } },
		]);
		expect(await hintsOf(desk, operation)).toEqual([
			expect.stringContaining('Did you mean the Session Key "15550100"?'),
		]);
	}
	expect(await desk.run('append', { chat: 'new' })).toMatchObject([
		{ existed: false, nearMatch: null },
	]);
	expect(await desk.run('append', { chat: '15550100' })).toMatchObject([{ existed: true }]);
	expect(await hintsOf(desk, 'append')).toEqual([]);
	expect(await desk.run('pause', { chat: '15550100' })).toMatchObject([
		{ existed: true, seenByGate: false },
	]);
	expect(await hintsOf(desk, 'pause')).toEqual([
		expect.stringContaining('No Message Gate has seen'),
	]);
});
