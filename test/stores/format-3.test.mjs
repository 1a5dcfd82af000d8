// The fixtures are what format 3 wrote. They never change, and every release must open them.
import { describe, expect, test } from 'vitest';

import { arrive } from '#core/features/gate/arrive';
import { eraseUser } from '#core/operations/erase';
import { takeIdle } from '#core/operations/idle';
import { listConversations } from '#core/operations/list';
import { deliveryOf } from '#core/operations/reply';
import { factsOf } from '#core/operations/user-facts';
import { viewConversation } from '#core/operations/view';
import { Runtime } from '#core/index';
import { openMemory } from '../../scripts/lib/memory.mjs';
import { embedder } from '../support/fixed-embedder.mjs';
import { dumpsOf } from '../support/format-fixtures.mjs';
import { variablesIn } from '../support/variables.mjs';

describe.each(dumpsOf(3))('format 3 in %s', (_name, restore) => {
	const store = restore();
	const runtime = new Runtime();
	const open = (key, options) =>
		openMemory(store.chats, key, { runtime, namespace: 'Support', ...options });
	const list = async (state) =>
		(await listConversations(open('any').scope, { limit: 10, state })).conversations;

	test('the list has details, and knows who waits', async () => {
		expect(await list('notPaused')).toMatchObject([
			{
				key: 'known',
				userKey: 'u1',
				name: 'Acme',
				tags: ['vip'],
				status: 'open',
				assignee: 'Billing',
			},
		]);
		for (const state of ['waiting', 'paused'])
			expect(await list(state)).toMatchObject([{ key: 'waiting', lastMessage: 'one more thing' }]);
	});

	test('what was given out or seen once is not again, and a message is still at the gate', async () => {
		const { scope } = open('waiting');
		expect(await takeIdle(scope, { idleFor: 1, limit: 10 })).toEqual([]);
		expect(await deliveryOf(scope, 'r1')).toBe('sent');
		for (const messageId of ['early 0', 'm1']) {
			const again = { text: 'one more thing', fields: {}, messageId };
			expect(await arrive(scope, again)).toMatchObject({ reason: 'duplicate' });
		}
		expect((await viewConversation(scope)).pending).toMatchObject([{ text: 'still at the gate' }]);
	});

	test('a merged key recalls by stored vectors, and what was forgotten stays so', async () => {
		const embedded = [];
		const embedPassages = (texts) => (embedded.push(...texts), embedder.embedPassages(texts));
		const options = { userKey: 'phone', recall: true, embedder: { ...embedder, embedPassages } };
		const view = JSON.stringify(await open('new', options).load('my package? Lyon?'));
		expect(view.includes('Z-77')).toBe(true);
		expect(view.includes('live in Lyon')).toBe(false);
		await runtime.idle();
		expect(embedded.join()).not.toContain('Z-77');
	});

	test('facts and variables are known, and the old key erases the person', async () => {
		const { scope } = open('new', { userKey: 'u1' });
		expect(await factsOf(scope, scope.user)).toMatchObject([
			{ text: 'Is allergic to nuts' },
			{ text: 'Is on the free plan', setBy: 'owner' },
		]);
		const variables = variablesIn(store.variables.bag('user', 'u1', 3600));
		expect((await variables.get('code')).value).toBe('007');
		await eraseUser(scope, open('new', { userKey: 'phone' }).scope.user);
		expect(await store.dump()).not.toMatch(/nuts|Z-77|Acme|Lyon/);
	});
});
