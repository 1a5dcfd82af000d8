// What edits cost Recall: the texts that are embedded again, and how much of the index is read and written.
import { beforeEach, describe, expect, test } from 'vitest';

import { appendMessages } from '#core/conversation/append';
import { forgetFacts } from '#core/features/facts/forget';
import { decodeBlock, passagesIn } from '#core/features/recall/stored/block';
import { MANIFEST, manifestIn, segmentIn } from '#core/features/recall/stored/segments';
import { PROBE } from '#core/models/embeddings-model';
import { eraseUser } from '#core/operations/erase';
import { linkConversation } from '#core/operations/link';
import { mergeUser } from '#core/operations/merge';
import { Runtime } from '#core/runtime/runtime';
import { termsOf } from '#core/text/terms';
import { ai, human } from '../../scripts/lib/turns.mjs';
import { BACKENDS } from '../support/backends.mjs';
import { scriptedEmbedder, useRecall, withSessions } from '../support/recall.mjs';

const SECRET = 'I cannot eat peanuts';
const SAVE_ID = '5f0c1d52-8a49-4b0e-9d55-0c6f4f1f7a01';
const [SECRET_TERM] = termsOf('peanuts').terms;
const isSegment = (name) => name.startsWith('recall:');

describe.each(BACKENDS)('%s', (_name, open) => {
	const options = {};
	const bot = useRecall(open, options);
	let embedder;
	beforeEach(() => {
		embedder = scriptedEmbedder();
		options.embedder = embedder;
	});
	const embedded = () => embedder.batches.flat().filter((text) => text !== PROBE);

	async function store(userKey, records, saveId) {
		const messages = records.map((record) => ({ record }));
		await appendMessages(bot.open({ userKey }).scope, messages, { saveId });
	}

	const notes = (count) =>
		Array.from({ length: count }, (_, n) => [human(`note ${n}`), ai(`noted ${n}`)]).flat();

	async function embedEverything(userKey, passages) {
		for (let turn = 0; turn < 3; turn++) await bot.ask('hello', { userKey });
		expect(embedded()).toHaveLength(passages);
		embedder.batches.length = 0;
	}

	/** A store that records which segments are read, and what is written. */
	function recording() {
		const record = { segmentsRead: [], segments: [], entries: 0 };
		record.store = withSessions(bot.store, (session) => ({
			read(query) {
				record.segmentsRead.push(...(query.documents ?? []).filter(isSegment));
				return session.read(query);
			},
			commit(commit) {
				record.entries += (commit.append?.length ?? 0) + (commit.replace?.length ?? 0);
				for (const [name, { value }] of Object.entries(commit.put ?? {}))
					if (isSegment(name)) record.segments.push(value);
				return session.commit(commit);
			},
		}));
		return record;
	}

	async function expectNothingRedone(userKey) {
		const later = recording();
		await bot.ask('hello', { userKey, store: later.store, runtime: new Runtime() });
		expect(embedded()).toEqual([]);
		expect(later.segments).toHaveLength(0);
	}

	test('forgetting turn 1 of 508 rewrites two messages and one segment, and embeds nothing', async () => {
		await store('ann', [human(SECRET), ai('No peanuts, then')], SAVE_ID);
		await store('ann', notes(507));
		await embedEverything('ann', 1016);

		const edit = recording();
		const { scope } = bot.open({ userKey: 'ann', store: edit.store });
		await forgetFacts(scope, scope.user, {
			facts: [],
			requests: [{ conversation: scope.session.storedKey(), saveId: SAVE_ID }],
		});
		expect(edit.entries).toBe(2);
		expect(edit.segmentsRead).toHaveLength(1);
		expect(edit.segments).toHaveLength(1);
		expect(edit.segments[0].length).toBeLessThan(10_000);

		const passages = await bot.stored();
		expect(passages).toHaveLength(1016);
		expect(passages.filter(({ vector }) => vector)).toEqual(passages.slice(2));
		expect(passages.flatMap(({ terms }) => [...terms])).not.toContain(SECRET_TERM);
		await expectNothingRedone('ann');
	});

	/** Readers shorten a long tool result and a long reply, while an edit sees them whole. */
	const longTurn = () => [
		human(SECRET),
		{ ...ai(''), tool_calls: [{ id: 'c', name: 'menu', args: {} }] },
		{ type: 'tool', content: 'A dish. '.repeat(12_000), tool_call_id: 'c' },
		ai('So it is. '.repeat(9000)),
	];

	test.each([
		['Link', undefined, ({ scope }) => linkConversation(scope, scope.user)],
		[
			'Merge',
			'old',
			({ scope }) =>
				mergeUser(scope, { from: bot.open({ userKey: 'old' }).scope.user, into: scope.user }),
		],
	])(
		'%s keeps every vector, and the new user finds the turns by meaning',
		async (_operation, userKey, run) => {
			await store(userKey, [...notes(70), ...longTurn()]);
			await bot.ask('hello', { userKey });
			embedder.batches.length = 0;

			await run(bot.open({ userKey: 'ann' }));
			await expectNothingRedone('ann');
			expect(await bot.ask('Is the satay good?', { userKey: 'ann', key: 'new' })).toContain(SECRET);
			expect(embedded()).toEqual([]);
		},
	);

	test('erasing one of a group removes their vectors at once, and keeps those of the messages that move', async () => {
		await store('ann', [human(SECRET), ai('No peanuts, then')]);
		await store('bob', notes(70));
		await embedEverything('bob', 142);

		const edit = recording();
		const { scope } = bot.open({ userKey: 'ann', store: edit.store });
		await eraseUser(scope, scope.user);
		const written = edit.segments.flatMap((bytes) => passagesIn(decodeBlock(bytes)));
		expect(written).toHaveLength(140);
		// The scripted model puts texts about peanuts on its second axis.
		expect(written.filter(({ vector }) => vector.values[1] !== 0)).toEqual([]);
		const session = bot.store.session('key');
		const { moved } = manifestIn(await session.read({ documents: [MANIFEST] }));

		await bot.ask('hello', { userKey: 'bob', runtime: new Runtime() });
		expect(embedded()).toEqual([]);
		expect((await bot.stored()).filter(({ vector }) => vector)).toHaveLength(140);
		const [{ name }] = moved;
		expect(segmentIn(await session.read({ documents: [name] }), name)).toBeUndefined();
	});
});
