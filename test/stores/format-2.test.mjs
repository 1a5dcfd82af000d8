// The fixtures are what format 2 wrote. They never change, and every release must open them.
import { describe, expect, test } from 'vitest';

import { arrive } from '#core/features/gate/arrive';
import { eraseUser } from '#core/operations/erase';
import { listConversations } from '#core/operations/list';
import { factsOf } from '#core/operations/user-facts';
import { Runtime } from '#core/index';
import { openMemory } from '../../scripts/lib/memory.mjs';
import { append } from '../support/entries.mjs';
import { embedder } from '../support/fixed-embedder.mjs';
import { dumpsOf } from '../support/format-fixtures.mjs';
import { variablesIn } from '../support/variables.mjs';

describe.each(dumpsOf(2))('format 2 in %s', (_name, restore) => {
	const store = restore();
	const runtime = new Runtime();
	const open = (key, options) =>
		openMemory(store.chats, key, { runtime, namespace: 'Support', ...options });
	const textOf = (messages) => messages.map(({ content }) => content).join('\n');

	test('the list has its conversations in order, with their users and pauses', async () => {
		const { conversations } = await listConversations(open('any').scope, { limit: 10 });
		expect(conversations).toMatchObject([
			{ pausedUntil: expect.anything() },
			{ key: 'trimmed' },
			{ key: 'known', userKey: 'u1' },
		]);
		const paused = await listConversations(open('any').scope, { limit: 10, state: 'paused' });
		expect(paused.conversations).toEqual([conversations[0]]);
		expect(textOf(await open(conversations[0].key).memory.chatHistory.getMessages())).toBe(
			'nul \0 and lone \ud800\n好的 👍',
		);
	});

	test('a summary whose turns were trimmed holds, and the conversation goes on', async () => {
		const { load, save } = open('trimmed', { summarize: expect.unreachable, maxTurns: 2 });
		await save('Thanks', 'Welcome');
		expect(textOf(await load())).toMatch(
			/The user is Alice\..*question 9\n[word ]+\nThanks\nWelcome$/s,
		);
	});

	test('recall finds a passage by its stored vector, without embedding it again', async () => {
		const embedded = [];
		const embedPassages = (texts) => (embedded.push(...texts), embedder.embedPassages(texts));
		const { load } = open('known', { recall: true, embedder: { ...embedder, embedPassages } });
		expect(textOf(await load('my package?'))).toContain('Z-77');
		await runtime.idle();
		expect(embedded.join()).not.toContain('Z-77');
	});

	test('an erasure still keeps out a turn from before it, and the gate knows its message', async () => {
		const { session } = open('erased').scope;
		expect(await append(session, ['late'], { expect: { generation: '' } })).toBe(false);
		const again = { text: 'are you there?', fields: {}, messageId: 'm1' };
		expect(await arrive(open('waiting').scope, again)).toMatchObject({ reason: 'duplicate' });
	});

	test('variables keep their values and files', async () => {
		const variables = variablesIn(store.variables.bag('user', 'u1', 3600));
		expect((await variables.get('code')).value).toBe('007');
		expect([...(await variables.get('receipt')).file]).toEqual([0, 255, 128]);
	});

	test("the user's facts are known, and can be erased with the rest", async () => {
		const { scope } = open('new', { userKey: 'u1' });
		expect(await factsOf(scope, scope.user)).toMatchObject([{ text: 'Is allergic to nuts' }]);
		await eraseUser(scope, scope.user);
		expect(await store.dump()).not.toMatch(/nuts|Z-77/);
	});
});
