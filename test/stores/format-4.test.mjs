// The fixtures are what format 4 wrote. They never change, and every release must open them.
import { describe, expect, test } from 'vitest';

import { arrive } from '#core/features/gate/arrive';
import { ReplyRoute } from '#core/features/hand-off/route';
import { Runtime } from '#core/index';
import { eraseUser } from '#core/operations/erase';
import { getConversation } from '#core/operations/get';
import { listConversations } from '#core/operations/list';
import { prune } from '#core/operations/prune/prune';
import { deliveryOf } from '#core/operations/reply';
import { factsOf } from '#core/operations/user-facts';
import { viewConversation } from '#core/operations/view';
import { readFrom } from '#core/storage/update';
import { openMemory } from '../../scripts/lib/memory.mjs';
import { embedder } from '../support/fixed-embedder.mjs';
import { dumpsOf } from '../support/format-fixtures.mjs';
import { variablesIn } from '../support/variables.mjs';

describe.each(dumpsOf(4))('format 4 in %s', (name, restore) => {
	const store = restore();
	const runtime = new Runtime();
	const open = (key, options) =>
		openMemory(store.chats, key, { runtime, namespace: 'Support', ...options });
	const list = async (state) =>
		(await listConversations(open('any').scope, { limit: 10, state })).conversations;
	const shown = async (key, question, options) =>
		JSON.stringify(await open(key, options).load(question));

	test('the list has details and counts, and knows who waits and what has failed', async () => {
		expect((await list('notPaused')).find(({ key }) => key === 'known')).toMatchObject({
			userKey: 'u1',
			name: 'Acme',
			tags: ['vip'],
			status: 'open',
			assignee: 'Billing',
			turns: 8,
			handedOff: true,
		});
		expect(await list('waiting')).toMatchObject([{ key: 'waiting' }]);
		expect((await list('failed')).map(({ key }) => key).sort()).toEqual(['failed', 'unsent']);
	});

	test('a reply that may not have arrived keeps its mark', async () => {
		const { messages } = await getConversation(open('unsent').scope, { limit: 9, end: 'newest' });
		expect(messages.at(-1)).toMatchObject({ text: 'Until six', delivery: 'uncertain' });
	});

	test("the inbox knows where to reply, and what became of its colleagues' replies", async () => {
		const { scope } = open('waiting');
		const route = ReplyRoute.from(await readFrom(scope.session, { documents: [ReplyRoute] }));
		expect(route).toEqual({ channel: 'telegram', replyTo: '-100', replyThread: '9' });
		expect(await deliveryOf(scope, 'r1')).toBe('sent');
		expect((await viewConversation(scope)).openReplies).toMatchObject([
			{ id: 'r2', author: 'Billing' },
		]);
	});

	test('a redelivery is skipped if it was answered, and taken up if it was not', async () => {
		const answered = { text: 'Where is my order?', fields: {}, messageId: 'm1' };
		expect(await arrive(open('waiting').scope, answered)).toMatchObject({ reason: 'duplicate' });
		const unanswered = { text: 'Please help', fields: {}, messageId: 'f1' };
		expect(await arrive(open('failed').scope, unanswered)).not.toHaveProperty('exit');
	});

	test('the model gets the summary and the kept file', async () => {
		const options = { userKey: 'u1', summarize: async () => 'New', passedFiles: { text: true } };
		const view = await shown('known', 'What is due?', options);
		expect(view).toContain('The user asked about a parcel.');
		expect(view).toContain('Total due: 4711 euros');
	});

	test('a merged key recalls by stored vectors, in its own workflow, and without what was forgotten', async () => {
		const embedded = [];
		const embedPassages = (texts) => (embedded.push(...texts), embedder.embedPassages(texts));
		const options = { userKey: 'phone', recall: true, embedder: { ...embedder, embedPassages } };
		const view = await shown('new', 'my package? Lyon?', { ...options, workflow: 'shop' });
		expect(view).toContain('Z-77');
		expect(view).not.toContain('live in Lyon');
		expect(await shown('new', 'my package?', { ...options, workflow: 'other' })).not.toContain(
			'Z-77',
		);
		await runtime.idle();
		expect(embedded.join()).not.toContain('Z-77');
	});

	test('facts and variables are known, and the old key erases the person', async () => {
		const { scope } = open('new', { userKey: 'u1' });
		expect(await factsOf(scope, scope.user)).toMatchObject([
			{ text: 'Is allergic to nuts', core: true },
			{ text: 'Is on the free plan', setBy: 'owner' },
		]);
		const variables = variablesIn(store.variables.bag('user', 'u1', 3600));
		expect((await variables.get('code')).value).toBe('007');
		await eraseUser(scope, open('new', { userKey: 'phone' }).scope.user);
		expect(await store.dump()).not.toMatch(/nuts|Z-77|Acme|Lyon|euros/);
	});

	// Only n8n's own nodes store messages without a date, and they have no file.
	test.runIf(name !== 'a file')(
		'Prune counts the age of an undated message from when it first saw it',
		async () => {
			expect(await store.dump()).toContain('From the old system');
			await store.age(91 * 86_400);
			const scope = {
				...open('any').scope,
				variables: { store: store.variables, namespaces: [''] },
			};
			await prune(scope, { olderThanDays: 90, dryRun: false });
			expect(await store.dump()).not.toContain('From the old system');
		},
	);
});
