// The fixtures are what format 1 wrote. They never change, and every release must open them.
import { readFileSync } from 'node:fs';

import { Redis } from 'ioredis';
import { beforeAll, describe, expect, inject, test } from 'vitest';

import { exportAll } from '#core/operations/transfer/export-all';
import { importItem } from '#core/operations/transfer/import-item';
import { undoTurns } from '#core/operations/undo';
import { openMemory } from '../../scripts/lib/memory.mjs';
import { sql } from '../../scripts/lib/servers.mjs';
import { openPostgres, openRedis } from '../../scripts/lib/stores.mjs';
import { words } from '../../scripts/lib/turns.mjs';
import { closing, file } from '../support/backends.mjs';
import { textOf } from '../support/entries.mjs';
import { variablesIn } from '../support/variables.mjs';

const fixture = (name) =>
	readFileSync(new URL(`../fixtures/format-1/${name}`, import.meta.url), 'utf8');

async function restorePostgres() {
	const config = { ...inject('postgres'), database: 'format_1' };
	await sql(inject('postgres'), 'CREATE DATABASE format_1');
	await sql(config, fixture('postgres.sql'));
	return openPostgres(config, 'n8n_chat_histories', { variables: 'n8n_memory_variables' });
}

async function restoreRedis() {
	const client = new Redis({ ...inject('redis'), db: 9 });
	for (const [key, value] of Object.entries(JSON.parse(fixture('redis.json')))) {
		const bytes = ([field, data]) => [
			field,
			data.base64 ? Buffer.from(data.base64, 'base64') : data,
		];
		if (Array.isArray(value)) await client.rpush(key, value);
		else await client.hset(key, Object.entries(value).flatMap(bytes));
	}
	client.disconnect();
	return openRedis({ ...inject('redis'), database: 9 }, 'chat:', { variables: 'vars:' });
}

describe.each([
	['Postgres', restorePostgres],
	['Redis', restoreRedis],
])('format 1 in %s', (_name, restore) => {
	let store;
	const open = (key) => openMemory(store.chats, key, { summarize: expect.unreachable });
	const contents = (messages) => messages.map(({ content }) => content);

	beforeAll(async () => {
		store = await restore();
		return store.close;
	});

	test('the transcript is whole', async () => {
		const messages = await open('42__Support').memory.chatHistory.getMessages();
		expect(messages.map(({ type, content }) => [type, content])).toEqual([
			['human', 'My name is Alice'],
			['ai', 'Hello, Alice.'],
			['human', 'Where is my order?'],
			['ai', ''],
			['tool', 'shipped'],
			['ai', 'It has shipped.'],
			['human', 'nul \0 and lone \ud800'],
			['ai', '好的 👍'],
		]);
		expect(messages[3]).toMatchObject({
			tool_calls: [{ id: 'call_1', name: 'lookup', args: { id: 'call_1' } }],
			additional_kwargs: { reasoning_content: 'Look it up.' },
		});
	});

	test('the summary holds, and the conversation goes on', async () => {
		const { load, save } = open('42__Support');
		await save('Thanks', 'Welcome');
		const view = contents(await load());
		expect(view[0]).toContain('The user is Alice.');
		expect(view[2]).toBe('Where is my order?');
		expect(view.slice(-2)).toEqual(['Thanks', 'Welcome']);
	});

	test('turns keep their dates', async () => {
		const { load } = openMemory(store.chats, '42__Support', { turns: 1, recall: true });
		expect((await load('name'))[0].content).toContain(
			'[2026-12-25, Friday]\nUser: My name is Alice',
		);
	});

	test('awkward keys find their sessions and summaries', async () => {
		const keys = [
			'k'.repeat(300),
			'nul\0key',
			'lone\ud800key',
			'a~sm~b',
			'{tag}key',
			'close}brace',
			'open{brace',
			'记忆',
		];
		for (const [index, key] of keys.entries()) {
			const [summary, , question] = contents(await open(key).load());
			expect(summary).toEqual(expect.stringContaining(`summary ${index}`));
			expect(question).toEqual(`key ${index}`);
		}
	});

	test.each([
		['outlasts an undo under Max Stored Turns', '记忆', 1000, 'summary 7'],
		['goes with an undo without Max Stored Turns', 'open{brace', 0, undefined],
	])(
		'a summary, which does not say whether turns were trimmed, %s',
		async (_fate, key, maxTurns, left) => {
			const { scope } = openMemory(store.chats, key, { maxTurns });
			await undoTurns(scope, 100);
			expect(await textOf(scope.session, 'summary')).toBe(left);
		},
	);

	test('such a summary still outlasts an undo after it has been extended', async () => {
		const options = { summarize: async () => 'extended', maxTokens: 900, maxTurns: 1000 };
		const opened = () => openMemory(store.chats, 'close}brace', options);
		for (let n = 0; n < 8; n++) await opened().turn(words('question', 90), words('reply', 90));
		const { scope } = opened();
		await undoTurns(scope, 100);
		expect(await textOf(scope.session, 'summary')).toBe('extended');
	});

	// The fixture's keys in Redis have no time to live, as after a copy by a tool that drops those.
	test('Export All gives the variables to another store', async () => {
		const target = closing(file());
		const scopeIn = ({ chats, variables }) => ({
			...openMemory(chats).scope,
			variables: { store: variables, namespaces: [''] },
		});
		for (const item of await exportAll(scopeIn(store), { limit: 99, site: {} }))
			await importItem(scopeIn(target), item);
		const moved = await variablesIn(target.variables.bag('user', '42', 3600)).getAll();
		expect(moved.map(({ name }) => name)).toEqual(['code', 'dirección', 'receipt', 'verified']);
	});

	test('variables keep their types, files and expiry', async () => {
		const of = (scope, key) => variablesIn(store.variables.bag(scope, key, 3600));
		expect(await of('user', '42').getAll()).toMatchObject([
			{ name: 'code', value: '007', expiresAt: undefined },
			{ name: 'dirección', value: { street: ['Olmo', 5] }, expiresAt: expect.any(Number) },
			{
				name: 'receipt',
				value: { fileName: 'receipt.bin', mimeType: 'application/octet-stream', size: 3 },
			},
			{ name: 'verified', value: false },
		]);
		expect([...(await of('user', '42').get('receipt')).file]).toEqual([0, 255, 128]);
		expect((await of('user', 'a~sm~b').get('name')).value).toBe('stand-in');
		expect((await of('conversation', '42').increment('subtotal', 0.2, 0)).value).toBe(0.3);
	});
});
