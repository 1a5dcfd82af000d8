// How much of the recall index a turn writes.
import { describe, expect, test } from 'vitest';

import { BLOCK_ROWS, MANIFEST, manifestIn } from '#core/features/recall/stored/segments';
import { decodeBlock } from '#core/features/recall/stored/block';
import { BACKENDS } from '../support/backends.mjs';
import { entriesOf } from '../support/entries.mjs';
import { scriptedEmbedder, useRecall } from '../support/recall.mjs';
import { beforeCommits } from '../support/watching.mjs';

const TURNS = 150;
const [[, open]] = BACKENDS;

describe('over many turns with embeddings', () => {
	const bot = useRecall(open);

	/** Gives how many vectors were sent to the store for each that was made. */
	async function talk(options) {
		let written = 0;
		const store = beforeCommits(bot.store, ({ put = {} }) => {
			for (const [name, { value }] of Object.entries(put)) {
				if (name.includes(':')) written += decodeBlock(value).vectors?.scales.length ?? 0;
			}
		});
		const embedder = scriptedEmbedder();
		for (let n = 0; n < TURNS; n++) await bot.say(`note ${n}`, { ...options, store, embedder });
		await bot.ask('anything', { ...options, embedder });
		const passages = await bot.stored();
		const entries = await entriesOf(bot.store.session('key'));
		expect(passages.map(({ position }) => position)).toEqual(entries.map((e) => e.position));
		expect(passages.filter(({ vector }) => !vector)).toEqual([]);
		expect(embedder.batches.flatMap((batch) => batch.slice(0, -1))).toHaveLength(TURNS * 2);
		return written / (TURNS * 2);
	}

	test('a vector is written twice at most, and the small segments are joined', async () => {
		expect(await talk()).toBeLessThanOrEqual(2);
		const read = await bot.store.session('key').read({ documents: [MANIFEST] });
		expect(manifestIn(read).listings.length).toBeLessThan(BLOCK_ROWS / 2);
	});

	test.each([20, 70])('under Max Stored Turns of %i, three times at most', async (maxTurns) => {
		expect(await talk({ maxTurns })).toBeLessThanOrEqual(3);
	});
});
