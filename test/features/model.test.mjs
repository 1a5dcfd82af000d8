// Random concurrent turns, folds, trims, edits, clears, retries and late duplicates, against a model
// of what must be there. Each turn holds one fact, and the summariser keeps every fact that it sees.
import { setImmediate as nextTick, setTimeout as sleep } from 'node:timers/promises';

import { describe, expect, test } from 'vitest';

import { replaceReply } from '#core/conversation/edit';
import { undoTurns } from '#core/operations/undo';
import { arrive } from '#core/features/gate/arrive';
import { endLease } from '#core/features/gate/lease';
import { awaitDeparture } from '#core/features/gate/wait';
import { Runtime } from '#core/index';
import { openMemory } from '../../scripts/lib/memory.mjs';
import { words } from '../../scripts/lib/turns.mjs';
import { BACKENDS, closing } from '../support/backends.mjs';
import { contents, textOf, transcript } from '../support/entries.mjs';
import { SHORT_TEXTS } from '../support/secrets/transcripts.mjs';
import { beforeCommits, withSessions } from '../support/watching.mjs';

const AT_ONCE = { quietMs: 0, maxWaitMs: 0 };
/** No run has this many turns, so nothing may be trimmed under it. */
const NEVER_REACHED = 1000;
const OPENING_TURNS = 16;
const RUNS = [
	{ seed: 11, maxTurns: 2 },
	{ seed: 22_222, maxTurns: 2 },
	{ seed: 3_333_333, maxTurns: 2 },
	{ seed: 4444, maxTurns: NEVER_REACHED },
];

const countOf = (text, texts) => texts.filter((other) => other === text).length;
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
	test.each(RUNS)(
		'seed $seed loses no message and brings none back',
		async ({ seed, maxTurns }) => {
			const mayTrim = maxTurns < NEVER_REACHED;
			const { chats } = closing(open());
			// Concurrent steps draw in an order that timing decides, so the plan has numbers of its own.
			const [planned, random] = [randomFrom(seed), randomFrom(seed + 1)];
			const late = [];
			// Only a summary whose turns were really deleted may keep what is undone.
			let wasTrimmed = false;
			const store = beforeCommits(unreliable(chats, random, late), ({ dropBefore }) => {
				wasTrimmed ||= mayTrim && dropBefore !== undefined;
			});
			const workers = [new Runtime(), new Runtime()];
			const summarize = async ({ input }) => (
				await sleep(random() * 8),
				`S ${factsIn(input).join(' ')}`
			);
			const memory = (options, on = store) =>
				openMemory(on, 'key', {
					summarize,
					maxTokens: 1600,
					maxTurns,
					runtime: workers[Math.round(random())],
					...options,
				});

			// `kept` must be there and `erased` must not. A turn that overlaps a clear may be either.
			const kept = new Set();
			const erased = new Set();
			const undone = new Set();
			const shortSaid = [];
			const shortUndone = [];
			let facts = 0;
			let clears = 0;
			let folded = 0;
			const turn = async (options) => {
				const fact = `F${++facts}`;
				const clearsBefore = clears;
				const { turn: talk, warnings } = memory(options);
				await talk(`${words(fact, 120)} Is it ok now?`, 'Yes');
				const overlapsClear = clears !== clearsBefore || clears % 2 === 1;
				if (!overlapsClear && !undone.has(fact)) kept.add(fact);
				if (warnings.some((warning) => warning.includes('was not stored'))) erased.add(fact);
			};
			/** A short message waits at the gate during a turn, and its execution then fails. */
			const interjection = async () => {
				const text = SHORT_TEXTS[Math.floor(random() * SHORT_TEXTS.length)];
				const { scope } = memory({ execution: `execution ${shortSaid.push(text)}` });
				const waiter = await arrive(scope, { text, fields: {} });
				await turn();
				const { ticket } = await awaitDeparture(scope, waiter, AT_ONCE);
				await endLease(scope, ticket, 'failed');
			};
			const undo = async () => {
				// Other steps run meanwhile, so only the commit tells which turns were the last.
				let before = [];
				let after = [];
				const spy = beforeCommits(store, async ({ dropFrom, append = [] }) => {
					if (dropFrom === undefined) return;
					before = await transcript(chats.session('key'), { from: dropFrom });
					after = contents(append);
				});
				const { scope, warnings } = memory({}, spy);
				const { messages } = await undoTurns(scope, mayTrim ? 1 : 8);
				if (!wasTrimmed) expect(warnings.join()).not.toContain('The summary was kept');
				if (messages === 0) return;
				for (const text of after) before.splice(before.lastIndexOf(text), 1);
				shortUndone.push(...before.filter((text) => SHORT_TEXTS.includes(text)));
				for (const fact of factsIn(before.join())) {
					kept.delete(fact);
					undone.add(fact);
					if (!wasTrimmed) erased.add(fact);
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
			const check = async () => {
				const session = chats.session('key');
				const summary = factsIn(await textOf(session, 'summary'));
				const texts = await transcript(session);
				const stored = factsIn(texts.join());
				const present = new Set([...summary, ...stored]);
				expect([...kept].filter((fact) => !present.has(fact))).toEqual([]);
				expect([...erased].filter((fact) => present.has(fact))).toEqual([]);
				expect(new Set(stored).size).toBe(stored.length);
				for (const text of SHORT_TEXTS) {
					const expected = countOf(text, shortSaid) - countOf(text, shortUndone);
					if (mayTrim) expect(countOf(text, texts), text).toBeLessThanOrEqual(expected);
					else expect(countOf(text, texts), text).toBe(expected);
				}
				const trimmed = summary.filter((fact) => !stored.includes(fact));
				if (!mayTrim) expect(trimmed).toEqual([]);
				folded += (mayTrim ? trimmed : summary).length;
			};
			const steps = [
				...Array(12).fill(turn),
				() => turn({ summarize: undefined, maxTurns: Math.max(maxTurns, 200) }),
				undo,
				() => replaceReply(memory().scope, 'edited'),
				() => late.shift()?.(),
				() => late.pop()?.(),
			];
			const nextStep = () => steps[Math.floor(planned() * steps.length)];

			// Undos may keep a conversation short for a whole run, so it starts with enough for a summary.
			for (let n = 0; n < OPENING_TURNS; n++) await turn();
			for (let round = 1; round <= 36; round++) {
				const chosen = Array.from({ length: 4 }, nextStep);
				const isCleared = round % 13 === 0;
				if (isCleared) chosen.push(clear);
				else if (round % 3 === 0) chosen.push(interjection);
				await Promise.all(chosen.map((step) => step()));
				if (isCleared) shortSaid.length = shortUndone.length = 0;
				await check();
			}
			// Or the run would have tested no summary, or no trim under one.
			expect(folded).toBeGreaterThan(0);
			expect(erased.size).toBeGreaterThan(0);
		},
	);
});
