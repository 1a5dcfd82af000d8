// What a reply asks of a server that may be far away.
import { beforeEach, describe, expect, inject, test } from 'vitest';

import { startProxy } from '../../scripts/lib/proxy.mjs';
import { replier, SETUPS } from '../../scripts/lib/reply.mjs';
import { OPEN } from '../../scripts/lib/stores.mjs';
import { closing, unique } from '../support/backends.mjs';
import { append, commit, document, entriesOf, textOf, transcript } from '../support/entries.mjs';

const median = (numbers) => numbers.toSorted((a, b) => a - b)[numbers.length >> 1];

describe.each(['postgres', 'redis'])('round trips on %s', (kind) => {
	let proxy, chats;
	beforeEach(async () => {
		proxy = await startProxy(inject(kind));
		const stores = closing(OPEN[kind](proxy.config, unique()));
		({ chats } = stores);
		// A sweep in the background would be counted too.
		for (const sweeping of [chats, stores.connection?.sweepTimer]) sweeping?.stop?.();
		// The tables are then there, and Redis knows the scripts.
		await append(chats.session('first'), ['m']);
		await chats.session('first').read({});
		return () => proxy.stop();
	});

	async function counted(work) {
		const before = proxy.roundTrips;
		return [await work(), proxy.roundTrips - before];
	}

	test('a conditional commit takes one, whether it is made or refused', async () => {
		await append(chats.session('key'), ['m']);
		for (const holder of [chats.session('key'), chats.shelf('key')]) {
			const put = { a: document('A'), b: document('') };
			const replacing = (version, changes) => () =>
				commit(holder, { expect: { documents: { a: version } }, ...changes });
			expect(await counted(replacing('', { put }))).toEqual([true, 1]);
			expect(await counted(replacing('', { remove: ['b'] }))).toEqual([false, 1]);
			expect(await counted(replacing(put.a.version, { remove: ['a'] }))).toEqual([true, 1]);
			expect(await textOf(holder, 'a')).toBeUndefined();
			expect(await textOf(holder, 'b')).toBe('');
		}
	});

	test('so does a trim that renews the checksums of its documents', async () => {
		const session = chats.session('key');
		await append(session, ['m1', 'm2', 'm3', 'm4']);
		const [, second, third, fourth] = (await entriesOf(session)).map(({ position }) => position);
		const covering = (text, next) => ({
			summary: document(text, { covers: { next } }),
			tally: document(text, { covers: { next: fourth } }),
		});
		await commit(session, { put: covering('old', second) });
		const trim = () => commit(session, { dropBefore: second, put: covering('new', third) });
		expect(await counted(trim)).toEqual([true, 1]);
		expect(await transcript(session)).toEqual(['m2', 'm3', 'm4']);
		expect(await textOf(session, 'summary')).toBe('new');
		expect(await textOf(session, 'tally')).toBe('new');
	});

	test.each([
		['A window', 2, 2],
		['With Recall by words', 3, 3],
		['With embeddings too', 6, 3],
		['With facts, a summary and Max Stored Turns too', 16, 6],
		['With both Message Gates too', 27, 12],
	])('%s: a reply takes up to %i, and the user waits for %i', async (name, most, waitedFor) => {
		const { maxTurns, ...setup } = SETUPS[name];
		const capped = { ...setup, maxTurns: maxTurns && 10 };
		const reply = replier(chats, proxy, 'key', capped);
		const replies = [];
		for (let n = 0; n < 27; n++) {
			// Only the last replies are measured.
			proxy.latencyMs = n < 16 ? 0 : 8;
			replies.push(
				await reply(`Where is parcel ${n % 9}?`, `On its way.${' So it is.'.repeat(20)}`),
			);
		}
		// The median, because a summary, facts and the index are stored only now and then.
		const usual = (part) => median(replies.slice(-11).map((each) => each[part]));
		expect(usual('trips')).toBeLessThanOrEqual(most);
		expect(usual('waited')).toBeLessThanOrEqual(waitedFor);
		expect(replies.at(-1).warnings).toEqual([]);
		if (setup.recall) expect(replies.at(-1).recalledTurns).toBeGreaterThan(0);
	});
});
