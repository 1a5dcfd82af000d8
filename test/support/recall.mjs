import { beforeEach, expect } from 'vitest';

import { upkeepDone } from '#core/features/recall/index';
import { passagesIn } from '#core/features/recall/stored/block';
import { MANIFEST, manifestIn, segmentIn } from '#core/features/recall/stored/segments';
import { Runtime } from '#core/runtime/runtime';
import { openMemory } from '../../scripts/lib/memory.mjs';
import { ai, append, fill, human } from '../../scripts/lib/turns.mjs';
import { flawIn, textOf } from '../../scripts/lib/validity.mjs';
import { closing } from './backends.mjs';
import { withSessions as wrapSessions } from './watching.mjs';

/** A bot with Recall on, on a new store and a new worker for each test. */
export function useRecall(openBackend, defaults = {}) {
	const bot = {
		open(options = {}) {
			const { key = 'key', store = bot.store } = options;
			const all = { turns: 2, recall: true, runtime: bot.runtime, ...defaults, ...options };
			return (bot.last = openMemory(store, key, all));
		},

		/** What the model is given, as text. It also waits for the work that no reply waits for. */
		async ask(question, options) {
			const { load, memory, scope } = bot.open(options);
			const view = await load(question);
			expect(flawIn(view)).toBeUndefined();
			await upkeepDone(scope);
			await memory.close();
			await upkeepDone(scope);
			return view.map(textOf).join('\n');
		},

		async say(text, options) {
			const { turn, scope } = bot.open(options);
			await turn(text, options?.reply ?? 'noted', () => upkeepDone(scope));
			await upkeepDone(scope);
		},

		async sayLongAgo(...texts) {
			for (const text of texts) {
				await append(
					bot.store,
					'key',
					[text]
						.flat()
						.map((each) => (each.type ? each : human(each)))
						.concat(ai('noted')),
				);
				await fill(bot.store, 'key', 6);
			}
		},

		/** The passages in the stored index. */
		async stored(key = 'key') {
			const session = bot.store.session(key);
			const { listings } = manifestIn(await session.read({ documents: [MANIFEST] }));
			const documents = listings.map(({ name }) => name);
			const read = await session.read({ documents });
			return documents.flatMap((name) => passagesIn(segmentIn(read, name).block));
		},
	};
	beforeEach(() => {
		bot.backend = closing(openBackend());
		Object.assign(bot, { store: bot.backend.chats, runtime: new Runtime() });
	});
	return bot;
}

/** The store, with the methods that `change(session)` gives in place of each session's own. */
export function withSessions(store, change) {
	const wrap = (session) => ({
		id: session.id,
		storedKey: () => session.storedKey(),
		read: (query) => session.read(query),
		commit: (commit) => session.commit(commit),
		...change(session),
	});
	const wrapped = wrapSessions(store, wrap);
	return {
		...wrapped,
		shelf: (name) => store.shelf(name),
		// Through the sessions, so that a changed `read` sees these too.
		readMany: (reads) =>
			Promise.all(reads.map(({ storedKey, query }) => wrapped.sessionAt(storedKey).read(query))),
	};
}

/** The store, and a tally of what is read from its sessions. */
export function counting(store) {
	const tally = { reads: 0, entries: 0 };
	const counted = withSessions(store, (session) => ({
		async read(query) {
			const snapshot = await session.read(query);
			tally.reads++;
			tally.entries += snapshot.entries.length;
			return snapshot;
		},
	}));
	return { tally, store: counted };
}

const TOPICS = [/peanut|satay/, /dog|vet\b/, /invoice|bill/];

/** Puts the texts of each topic on an axis of their own. As with a real model, they differ a little. */
export function topicVector(text, length, turnedBy = 0) {
	const axis = TOPICS.findIndex((topic) => topic.test(text)) + 1 + turnedBy;
	return Array.from({ length }, (_, at) => (at === axis ? 1 + text.length / 1e4 : 0));
}

export function scriptedEmbedder(name = 'scripted', turnedBy = 0) {
	const vectorOf = (text) => topicVector(text, 16, turnedBy);
	const embedder = {
		batches: [],
		questions: [],
		describe: async () => name,
		embedQuestion: async (text) => (embedder.questions.push(text), vectorOf(text)),
		embedPassages: async (texts) => (embedder.batches.push(texts), texts.map(vectorOf)),
	};
	return embedder;
}
