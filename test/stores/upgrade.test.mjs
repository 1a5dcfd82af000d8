// A worker on the first release and one on the present code, sharing a store.
import { beforeAll, describe, expect, inject, test } from 'vitest';

import { openMemory } from '../../scripts/lib/memory.mjs';
import { loadReleased } from '../../scripts/lib/released.mjs';
import { OPEN } from '../../scripts/lib/stores.mjs';
import { closing, unique } from '../support/backends.mjs';
import { append, commit, document, textOf, transcript } from '../support/entries.mjs';
import { variablesIn } from '../support/variables.mjs';

let released;
beforeAll(async () => {
	released = await loadReleased();
});

const factsIn = (text) => [...new Set(text.match(/fact\d+x/g))].sort();
const facts = (count) => Array.from({ length: count }, (_, n) => `fact${n}x`);
const summarize = async ({ input }) => factsIn(input).join(' ');
const ANSWER = 'noted '.repeat(60);

describe.each(['postgres', 'redis'])('%s', (kind) => {
	function openBoth(options) {
		const place = unique();
		const [old, present] = [released.OPEN, OPEN].map((open) =>
			closing(open[kind](inject(kind), place)),
		);
		const memories = [
			() => released.openMemory(old.chats.session('key'), options),
			() => openMemory(present.chats, 'key', options),
		];
		return { old, present, memories, session: present.chats.session('key') };
	}

	test('turns that both store at once are whole, and each sees all of them', async () => {
		const { memories, session } = openBoth({ turns: 100, ttlSeconds: 600 });
		const said = facts(80);
		await Promise.all(said.map((fact, n) => memories[n % 2]().turn(fact, fact)));
		const stored = await transcript(session);
		const order = [...new Set(stored)];
		expect([order.toSorted(), stored]).toEqual([
			said.toSorted(),
			order.flatMap((fact) => [fact, fact]),
		]);
		for (const open of memories)
			expect((await open().load()).map(({ content }) => content)).toEqual(stored);
	});

	test.each([
		['in turns', 1],
		['at once', 4],
	])('both extend one summary and trim under it %s, and no fact is lost', async (_how, writers) => {
		const { old, memories, session } = openBoth({ summarize, maxTokens: 1200, maxTurns: 3 });
		const said = facts(64);
		const waiting = [...said];
		// On Postgres, the first release's own trim can drop a session's first summary as it is stored.
		while (!(await textOf(session, 'summary'))) await memories[1]().turn(waiting.shift(), ANSWER);
		await Promise.all(
			Array.from({ length: writers }, async () => {
				// Runs of five, so that each build gets to fold what the other has folded.
				while (waiting.length > 0)
					await memories[Math.floor(waiting.length / 5) % 2]().turn(waiting.shift(), ANSWER);
			}),
		);
		const summary = await textOf(session, 'summary');
		const stored = await transcript(session);
		expect(factsIn(`${summary} ${stored.join(' ')}`)).toEqual(said.toSorted());
		expect(stored.length).toBeLessThan(said.length);
		expect((await old.chats.session('key').tail(1, true)).summary.text).toBe(summary);
	});

	test("the old build's clear takes the new documents, and its turns leave the marks", async () => {
		const { old, memories, session } = openBoth({});
		await commit(session, { erase: true });
		await append(session, ['m'], { put: { x: document('x', { expiresAt: Infinity }) } });
		await memories[0]().turn('q', 'a');
		expect([
			await append(session, ['late'], { expect: { generation: '' } }),
			await textOf(session, 'x'),
		]).toEqual([false, 'x']);
		await old.chats.session('key').clear();
		expect([await transcript(session), await textOf(session, 'x')]).toEqual([[], undefined]);
	});

	test('increments of both count', async () => {
		const { old, present } = openBoth();
		const both = [
			new released.Variables(old.variables.bag('user', 'key', 60)),
			variablesIn(present.variables.bag('user', 'key', 60)),
		];
		await Promise.all(facts(40).map((_, n) => both[n % 2].increment('n', 1, 600)));
		for (const variables of both) expect((await variables.get('n')).value).toBe(40);
	});
});
