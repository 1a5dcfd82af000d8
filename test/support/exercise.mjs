import { randomUUID } from 'node:crypto';

import { expect } from 'vitest';

import { LAST_POSITION } from '#core/storage/contract';
import { openMemory } from '../../scripts/lib/memory.mjs';
import { sweepWhole } from './backends.mjs';
import {
	append,
	appending,
	commit,
	document,
	entriesOf,
	entry,
	range,
	textOf,
	transcript,
} from './entries.mjs';
import { variablesIn } from './variables.mjs';

async function exerciseBatches({ chats, variables }, key) {
	const session = chats.session(`${key} in a batch`);
	const summary = document('kept');
	await append(session, ['q', 'a'], { put: { summary }, ttlSeconds: 60 });
	const storedKey = session.storedKey();
	const [read] = await chats.readMany([
		{ storedKey, query: { entries: range(), documents: ['summary', 'x'] } },
	]);
	expect(read.entries).toHaveLength(2);
	expect(read.documents.size).toBe(1);
	expect(read.expiresAt).toBeGreaterThan(read.now);
	expect(
		await chats.eraseMany([{ storedKey, expect: { summary: summary.version, x: '' } }]),
	).toEqual([2]);

	const owners = [{ scope: 'conversation', key }];
	await variablesIn(variables.bag('conversation', key, 60)).increment('n', 1, 0);
	expect(await variables.inspect(owners)).toMatchObject([[{ name: 'n' }]]);
	expect(await variables.erase(owners)).toBe(1);
	expect((await chats.mayHaveEvicted?.()) ?? false).toBe(false);
}

/** Windows, summaries, trimming, recall, edits, expiry, variables. */
async function exerciseChat(stores, key) {
	const session = stores.chats.session(key);
	const { turn, warnings } = openMemory(stores.chats, key, {
		summarize: async () => 'SUMMARY',
		maxTokens: 750,
		maxTurns: 2,
		ttlSeconds: 60,
		recall: true,
	});
	for (let n = 0; n < 20; n++) await turn(`question ${n} about it`, 'an answer '.repeat(50));
	await commit(session, { dropFrom: (await entriesOf(session)).at(-1).position });
	const again = appending(['once']);
	await Promise.all([session.commit(again), session.commit(again)]);
	const stored = await transcript(session);
	expect(await textOf(session, 'summary')).toBe('SUMMARY');
	expect(stored.slice(-2)).toEqual(['question 19 about it', 'once']);
	expect(stored.length).toBeLessThan(40);
	expect(warnings).toEqual([]);

	const [{ position }] = await entriesOf(session);
	await commit(session, { dropFrom: LAST_POSITION, replace: [{ ...entry('replaced'), position }] });
	expect(await transcript(session)).toEqual(['replaced', ...stored.slice(1)]);

	const variables = variablesIn(stores.variables.bag('user', key, 60));
	await variables.increment('n', 1, 120);
	expect(await variables.getAll()).toHaveLength(1);
	await (stores.connection?.sweeper ?? stores.chats).sweep();
	await stores.variables.sweep?.();

	await exerciseBatches(stores, key);

	await Promise.all([commit(session, { erase: true }), variables.clear()]);
	expect(await append(session, ['late'], { expect: { generation: '' } })).toBe(false);
	expect(await transcript(session)).toEqual([]);
	expect(await variables.getAll()).toEqual([]);
}

/** Runs every Redis script and every kind of SQL statement. */
export async function exercise(stores, key) {
	await exerciseChat(stores, key);
	const name = randomUUID();
	const session = stores.chats.session(key);
	const shelf = stores.chats.shelf(key);
	const directory = stores.chats.directory(name);
	await append(session, ['m'], { put: { x: document('x') }, listing: { directory: name, at: 1 } });
	await commit(shelf, { put: { x: document('x') } });
	await directory.raise([{ storedKey: 'gone', at: 2 }]);
	const after = { storedKey: 'a', at: 2 };
	expect(await textOf(session, 'x')).toBe('x');
	expect(await textOf(shelf, 'x')).toBe('x');
	expect(await directory.page({ after, limit: 9 })).toEqual([
		{ storedKey: session.storedKey(), at: 1 },
	]);
	await commit(session, { erase: true });
	await sweepWhole(() => (stores.connection?.sweeper ?? stores.chats).sweep());
	expect(await directory.page({ limit: 9 })).toEqual([]);
}
