// Random concurrent turns, folds, trims, edits, clears, retries and late duplicates, against a model
// of what must be there. Each turn holds one fact, and the summariser keeps every fact that it sees.
import { setImmediate as nextTick, setTimeout as sleep } from 'node:timers/promises';

import { describe, expect, test } from 'vitest';

import { replaceReply, undoTurns } from '#core/conversation/edit';
import { Runtime } from '#core/index';
import { openMemory } from '../../scripts/lib/memory.mjs';
import { words } from '../../scripts/lib/turns.mjs';
import { BACKENDS, closing } from '../support/backends.mjs';
import { textOf, transcript } from '../support/entries.mjs';
import { beforeCommits, withSessions } from '../support/watching.mjs';

const factsIn = (text = '') => text.match(/F\d+/g) ?? [];
const randomFrom = (seed) => () => (seed = (seed * 48271) % 2147483647) / 2147483647;

/** Sends some commits twice at once, and keeps others to send again much later. */
function unreliable(store, random, late) {
	return withSessions(store, (session) => ({
		id: session.id,
		storedKey: () => session.storedKey(),
		read: async (query) => (
			await (random() < 0.2 ? sleep(1) : nextTick()),
			await session.read(query)
		),
		async commit(commit) {
			await (random() < 0.2 ? sleep(2) : nextTick());
			const done = await session.commit(commit);
			if (done && random() < 0.15) expect(await session.commit(commit)).toBe(true);
			if (done && random() < 0.2) late.push(() => session.commit(commit));
			return done;
		},
	}));
}

describe.each(BACKENDS)('%s', (_name, open) => {
	test.each([11, 22_222, 3_333_333])('seed %i loses no fact and brings none back', async (seed) => {
		const { chats } = closing(open());
		const [random, late] = [randomFrom(seed), []];
		const store = unreliable(chats, random, late);
		const workers = [new Runtime(), new Runtime()];
		const summarize = async ({ input }) => (
			await sleep(random() * 8),
			`S ${factsIn(input).join(' ')}`
		);
		const memory = (options, on = store) =>
			openMemory(on, 'key', {
				summarize,
				maxTokens: 1600,
				maxTurns: 2,
				runtime: workers[Math.round(random())],
				...options,
			});

		// `kept` must be there and `erased` must not. A turn that overlaps a clear may be either.
		const [kept, erased, undone] = [new Set(), new Set(), new Set()];
		let [facts, clears, folded] = [0, 0, 0];
		const turn = async (options) => {
			const [fact, clearsBefore] = [`F${++facts}`, clears];
			const { turn: talk, warnings } = memory(options);
			await talk(words(fact, 120), 'ok');
			if (warnings.some((warning) => warning.includes('was not stored'))) erased.add(fact);
			else if (clears === clearsBefore && clears % 2 === 0 && !undone.has(fact)) kept.add(fact);
		};
		const undo = async () => {
			// The commit names the first message that it deletes, which is the one with the fact.
			let first;
			const spy = beforeCommits(store, ({ expect }) => (first = expect.span?.anchor.raw));
			const { scope, warnings } = memory({}, spy);
			const { messages } = await undoTurns(scope, 1);
			const summaryKept = warnings.join().includes('The summary was kept');
			for (const fact of messages ? factsIn(first) : []) {
				kept.delete(fact);
				undone.add(fact);
				if (!summaryKept) erased.add(fact);
			}
		};
		const clear = async () => {
			const gone = [...kept];
			kept.clear();
			clears++;
			await memory().memory.clear();
			for (const fact of gone) erased.add(fact);
			clears++;
		};
		const steps = [
			...Array(12).fill(turn),
			() => turn({ summarize: undefined, maxTurns: 200 }),
			undo,
			() => replaceReply(memory().scope, 'edited'),
			() => late.shift()?.(),
			() => late.pop()?.(),
		];

		for (let round = 1; round <= 36; round++) {
			const chosen = Array.from({ length: 4 }, () => steps[Math.floor(random() * steps.length)]);
			await Promise.all([...chosen, ...(round % 13 === 0 ? [clear] : [])].map((step) => step()));
			const session = chats.session('key');
			const [summary, stored] = [
				factsIn(await textOf(session, 'summary')),
				factsIn((await transcript(session)).join()),
			];
			const present = new Set([...summary, ...stored]);
			expect([...kept].filter((fact) => !present.has(fact))).toEqual([]);
			expect([...erased].filter((fact) => present.has(fact))).toEqual([]);
			expect(new Set(stored).size).toBe(stored.length);
			folded += summary.filter((fact) => !stored.includes(fact)).length;
		}
		// Or the run would have tested no trim under a summary.
		expect([folded > 0, erased.size > 0]).toEqual([true, true]);
	});
});
