// The store contract. A store joins with one line in support/backends.mjs.
import { randomBytes, randomUUID } from 'node:crypto';

import { beforeEach, describe, expect, test } from 'vitest';

import { LAST_POSITION } from '#core/storage/contract';
import { BACKENDS, closing, SERVER_BACKENDS } from '../support/backends.mjs';
import {
	append,
	appending,
	commit,
	contents,
	document,
	entriesOf,
	entry,
	numbered,
	range,
	textOf,
	transcript,
} from '../support/entries.mjs';

const DAY = 86_400;
const LONG = 'k'.repeat(300);
const AWKWARD = [
	...['*', '?', '[a]', '%', '__proto__', "'; --", 'a', 'A', 'a ', ' a', 'é', 'e\u0301', '记忆'],
	...['{x}', 'a{}b}', 'a}', '{', 'a\0', 'a\0b', 'a\ud800', 'a\ud801', 'a\ufffd', 'a~sm~state{a}'],
	...[LONG, `${LONG}2`, '🙂'.repeat(255), 'k'.repeat(100_000)],
];

describe.each(BACKENDS)('%s', (_name, open) => {
	let store, chats, session;
	beforeEach(() => {
		store = closing(open());
		({ chats } = store);
		session = chats.session('key');
	});

	const entryOf = async (text) => {
		const entries = await entriesOf(session);
		return entries[contents(entries).indexOf(text)];
	};
	const at = async (text) => (await entryOf(text)).position;
	const now = async () => (await session.read({})).now;
	const marks = async (of = session) => {
		const { generation, revision } = await of.read({});
		return { generation, revision };
	};

	describe('reading', () => {
		test('gives ranges from either end, oldest first', async () => {
			expect(await session.read({ entries: range(), documents: ['summary', 'x'] })).toMatchObject({
				entries: [],
				more: false,
				documents: new Map(),
				generation: '',
				revision: '',
			});
			await append(chats.session('key0'), ['other']);
			await append(session, numbered(6));
			await append(chats.session('ke'), ['other']);
			const m2 = await at('m2');
			const m5 = await at('m5');
			const m6 = await at('m6');
			const positions = [m6, m6 + 1n, m2, m5, m2];
			for (const [bounds, texts, more] of [
				[{ end: 'newest', limit: 2 }, 'm5 m6', true],
				[{ limit: 1 }, 'm1', true],
				[{ end: 'newest', before: m5, limit: 2 }, 'm3 m4', true],
				[{ end: 'newest', from: m2, before: m5 }, 'm2 m3 m4', false],
				[{ from: m5 }, 'm5 m6', false],
				[{ from: m5, before: m2 }, '', false],
				[{ limit: 0 }, '', false],
				[{ positions }, 'm2 m5 m6', false],
				[{ positions, before: m6 }, 'm2 m5', false],
				[{ positions, end: 'newest', limit: 2 }, 'm5 m6', true],
				[{ positions: [] }, '', false],
				[{ limit: Infinity, maxBytes: Infinity }, 'm1 m2 m3 m4 m5 m6', false],
			]) {
				const page = await session.read({ entries: range(bounds) });
				expect(contents(page.entries).join(' ')).toEqual(texts);
				expect(page.more).toEqual(more);
			}
		});

		test('stops at a number of bytes, and gives briefs for what has one', async () => {
			const large = (n) =>
				entry(`${n}${'é'.repeat(1_500_000)}`, { brief: entry(`brief "${n}"`).raw });
			const lookAlike = {
				content: 'small',
				args: { session_memory: { brief: 'planted' } },
				z: { a: 'b' },
			};
			await commit(session, {
				append: [...[1, 2, 3, 4].map(large), { raw: JSON.stringify(lookAlike) }],
			});
			const starts = async (bounds) => {
				const { entries, more } = await session.read({ entries: range(bounds) });
				return [contents(entries).map((text) => text.replace(/é+/, '')), more];
			};
			expect(await starts({ maxBytes: 1 })).toEqual([['1'], true]);
			expect(await starts({ maxBytes: 7e6 })).toEqual([['1', '2', '3'], true]);
			expect(await starts({ maxBytes: 4e6, end: 'newest' })).toEqual([['3', '4', 'small'], true]);
			expect(await starts({ maxBytes: 5000, end: 'newest', brief: true })).toEqual([
				['brief "1"', 'brief "2"', 'brief "3"', 'brief "4"', 'small'],
				false,
			]);
			const [anchor] = await entriesOf(session, { limit: 1 });
			expect(await commit(session, { expect: { span: { count: 0, anchor } } })).toBe(true);
		});

		test('keeps the time of an entry, where it keeps any', async () => {
			await commit(session, { append: [{ ...entry('old'), at: 1_000_000_000_123 }] });
			expect((await entryOf('old')).at ?? 1_000_000_000_123).toBe(1_000_000_000_123);
			expect(Math.abs((await now()) - Date.now())).toBeLessThan(60_000);
		});
	});

	test('awkward keys are ordinary, and no two are one session or shelf', async () => {
		await session.read({});
		const keys = [...new Set([...AWKWARD, chats.session('a\ud800').storedKey()])];
		for (const [n, key] of keys.entries()) {
			await append(chats.session(key), [`m${n}`]);
			await commit(chats.shelf(key), { put: { x: document(`d${n}`) } });
		}
		await commit(chats.session('*'), { erase: true });
		for (const [n, key] of keys.entries()) {
			const again = chats.sessionAt(chats.session(key).storedKey());
			expect(again.id).toEqual(chats.session(key).id);
			expect(await transcript(again)).toEqual(n === 0 ? [] : [`m${n}`]);
			expect(await textOf(chats.shelf(key), 'x')).toEqual(`d${n}`);
		}
	});

	describe('a commit', () => {
		test('that arrives again changes nothing, and counts as done', async () => {
			const turn = appending(['q', 'a']);
			const clear = { id: randomUUID(), clear: true };
			const undo = { id: randomUUID(), dropFrom: 0n };
			const put = { id: randomUUID(), expect: { documents: { x: '' } }, put: { x: document('1') } };
			await Promise.all([session.commit(turn), session.commit(turn)]);
			expect(await transcript(session)).toEqual(['q', 'a']);
			for (const next of [undo, clear, appending(['m0']), put]) await session.commit(next);
			await commit(session, { put: { x: document('2') } });
			for (const text of numbered(20)) await append(session, [text]);
			for (const late of [turn, clear, undo, put]) expect(await session.commit(late)).toBe(true);
			expect(await transcript(session)).toEqual(['m0', ...numbered(20)]);
			expect(await textOf(session, 'x')).toBe('2');
		});

		test('does not interleave with others', async () => {
			await Promise.all(numbered(40).map((id) => append(session, [id, id, id])));
			const stored = await transcript(session);
			const order = [...new Set(stored)];
			expect(order.length).toBe(40);
			expect(stored).toEqual(order.flatMap((id) => [id, id, id]));
		});

		test('drops from either end, and the rest keep their positions', async () => {
			await append(session, numbered(6));
			const before = await entriesOf(session);
			await append(session, ['new'], { dropBefore: await at('m3'), dropFrom: await at('m5') });
			const after = await entriesOf(session);
			expect(contents(after)).toEqual(['m3', 'm4', 'new']);
			expect(after.slice(0, 2)).toEqual(before.slice(2, 4));
			await commit(session, { dropBefore: after[2].position + 1n });
			await append(session, ['last']);
			expect(await transcript(session)).toEqual(['last']);
			expect((await at('last')) > after[2].position).toBe(true);
		});

		test('changes nothing when any expectation fails', async () => {
			await commit(session, { erase: true });
			expect(
				await append(session, numbered(4), { expect: { newest: null }, put: { x: document('x') } }),
			).toBe(true);
			const from = await at('m2');
			const anchor = await entryOf('m4');
			const newest = await at('m4');
			const { version } = (await session.read({ documents: ['x'] })).documents.get('x');
			const span = { from, count: 2, anchor };
			const right = { ...(await marks()), newest, span, documents: { x: version, y: '' } };
			for (const wrong of [
				{ generation: '' },
				{ revision: '' },
				{ newest: null },
				{ newest: from },
				{ documents: { x: '' } },
				{ documents: { y: version } },
				{ span: { ...span, count: 3 } },
				{ span: { ...span, from: undefined } },
				{ span: { ...span, anchor: { ...anchor, raw: entry('edited').raw } } },
			]) {
				expect(await append(session, ['no'], { clear: true, expect: { ...right, ...wrong } })).toBe(
					false,
				);
			}
			expect(await append(session, ['yes'], { expect: right })).toBe(true);
			expect(await transcript(session)).toEqual([...numbered(4), 'yes']);
		});

		test('wins alone among those that expect one version', async () => {
			await append(session, ['m']);
			for (const name of ['summary', 'other']) {
				const rivals = numbered(6).map((text) =>
					commit(session, {
						expect: { documents: { [name]: '' } },
						put: { [name]: document(text) },
					}),
				);
				const won = await Promise.all(rivals);
				expect(numbered(6).filter((_, n) => won[n])).toEqual([await textOf(session, name)]);
			}
		});
	});

	describe('replacing', () => {
		const replacing = async (...texts) => ({
			dropFrom: LAST_POSITION,
			replace: await Promise.all(
				texts.map(async (text) => ({ ...entry(`new ${text}`), position: await at(text) })),
			),
		});
		const positions = async () => (await entriesOf(session)).map(({ position }) => position);
		beforeEach(() => append(session, numbered(5), { ttlSeconds: 100 }));

		test('keeps all positions and the lifetime', async () => {
			const before = await positions();
			await commit(session, await replacing('m5', 'm1', 'm3'));
			expect(await transcript(session)).toEqual(['new m1', 'm2', 'new m3', 'm4', 'new m5']);
			expect(await positions()).toEqual(before);
			await store.age(101);
			expect(await transcript(session)).toEqual([]);
		});

		test('goes together with deleting and appending, and skips an entry that is gone', async () => {
			const parts = { ...(await replacing('m2', 'm4')), dropFrom: await at('m4') };
			await append(session, ['later'], { ...parts, put: { x: document('x') } });
			expect(await transcript(session)).toEqual(['m1', 'new m2', 'm3', 'later']);
			expect(await textOf(session, 'x')).toBe('x');
		});

		test('changes nothing when its anchor has changed', async () => {
			const anchor = await entryOf('m2');
			const span = { from: anchor.position, count: 0, anchor };
			const late = await replacing('m2', 'm3');
			expect(await commit(session, { ...(await replacing('m2')), expect: { span } })).toBe(true);
			expect(await commit(session, { ...late, expect: { span } })).toBe(false);
			expect(await transcript(session)).toEqual(['m1', 'new m2', 'm3', 'm4', 'm5']);
		});

		test.each(['m1', 'm2', 'm3', 'm5'])(
			'%s keeps the documents that cover entries',
			async (text) => {
				const put = {
					summary: document('some', { covers: { next: await at('m3') } }),
					whole: document('all', { covers: { next: (await at('m5')) + 1n } }),
				};
				await commit(session, { put });
				await commit(session, await replacing(text));
				expect(await textOf(session, 'summary')).toBe('some');
				expect(await textOf(session, 'whole')).toBe('all');
			},
		);

		test('leaves nothing of the old text', async () => {
			await append(session, ['secret', 'later']);
			const replace = [{ ...entry('harmless'), position: await at('secret') }];
			await commit(session, { dropFrom: LAST_POSITION, replace });
			expect(await store.dump()).not.toContain('secret');
		});
	});

	describe('marks', () => {
		test('tell erasures from edits, and both from appends and trims', async () => {
			const changed = async (parts) => {
				await append(session, numbered(2));
				const before = await marks();
				await commit(session, parts);
				return Object.entries(await marks()).flatMap(([name, mark]) =>
					mark === before[name] ? [] : name,
				);
			};
			expect(await changed({ erase: true })).toEqual(['generation', 'revision']);
			expect(await changed({ clear: true })).toEqual(['revision']);
			expect(await changed({ dropFrom: 0n })).toEqual(['revision']);
			expect(await changed({ dropBefore: 2n ** 40n, append: [entry('x')] })).toEqual([]);
		});

		test('keep out a turn from before an erasure, through many turns, expiry and sweeps', async () => {
			await commit(session, { erase: true });
			const { generation } = await marks();
			const isKeptOut = async () =>
				!(await append(session, ['late'], { expect: { generation: '' } }));
			expect(await isKeptOut()).toBe(true);
			for (const text of numbered(110))
				await append(session, [text], { expect: { generation }, ttlSeconds: 60 });
			expect(await isKeptOut()).toBe(true);
			expect(await transcript(session)).toEqual(numbered(110));
			await store.age(DAY / 2);
			await store.sweep();
			expect(await isKeptOut()).toBe(true);
			expect(await transcript(session)).toEqual([]);
		});

		test('are all that an erasure leaves, and then they go too', async () => {
			const erased = chats.session('erased-key');
			const put = { summary: document('secret'), x: document('secret', { expiresAt: Infinity }) };
			await append(erased, ['secret'], { put, listing: { directory: 'all', at: 5 } });
			await commit(erased, { erase: true });
			expect(await store.dump()).not.toContain('secret');
			expect(await chats.directory('all').page({ limit: 9 })).toEqual([]);
			const { generation } = await marks(erased);
			await store.age(DAY + 60);
			await store.sweep();
			expect(await store.dump()).not.toContain('erased-key');
			expect(await append(erased, ['new'], { expect: { generation } })).toBe(true);
		});

		test('do not lend their lifetime to what is stored next', async () => {
			await append(session, ['old'], { ttlSeconds: 60 });
			await commit(session, { erase: true });
			await append(session, ['lasting']);
			await store.age(3 * DAY);
			expect(await transcript(session)).toEqual(['lasting']);
		});
	});

	describe('expiry', () => {
		test('is renewed by a commit, holds on reading, and takes the documents', async () => {
			await append(chats.session('lasting'), ['m']);
			await append(session, ['secret'], { ttlSeconds: 100, put: { summary: document('secret') } });
			await store.age(80);
			await append(session, ['renewed'], { ttlSeconds: 100 });
			await store.age(80);
			await append(session, ['not renewed']);
			await commit(session, { put: { x: document('secret', { expiresAt: (await now()) + 1e9 }) } });
			const query = { entries: range(), documents: ['summary', 'x'] };
			const { entries, documents } = await session.read(query);
			expect(entries.length).toBe(3);
			expect(documents.size).toBe(2);
			await store.age(30);
			expect(await session.read(query)).toMatchObject({ entries: [], documents: new Map() });
			await store.sweep();
			expect(await store.dump()).not.toContain('secret');
			expect(await transcript(chats.session('lasting'))).toEqual(['m']);
		});

		test('lets the next turns start afresh', async () => {
			await append(session, numbered(6000), { ttlSeconds: 10, put: { x: document('old') } });
			await store.age(11);
			await Promise.all([1, 2].map(() => append(session, ['x'], { ttlSeconds: 10 })));
			expect(await transcript(session)).toEqual(['x', 'x']);
			expect(await textOf(session, 'x')).toBeUndefined();
		});

		test('ends with a lifetime of 0', async () => {
			await append(session, ['1'], { ttlSeconds: 10 });
			await append(session, ['2'], { ttlSeconds: 0 });
			await store.age(1000);
			expect(await transcript(session)).toEqual(['1', '2']);
		});
	});

	describe.each(['summary', 'another'])('the document "%s"', (name) => {
		const covering = (next) => ({
			[name]: document('DERIVED', { covers: { next, irreplaceable: true } }),
		});
		const text = () => textOf(session, name);
		beforeEach(() => append(session, numbered(6)));

		test('comes back as it was put, until it is removed', async () => {
			const covers = { next: await at('m3'), irreplaceable: true };
			for (const put of [
				document(randomBytes(5000), { covers }),
				document('', { expiresAt: (await now()) + 60_000 }),
				document('Đức 🙂 "\\'),
			]) {
				await commit(session, { put: { [name]: put } });
				expect((await session.read({ documents: [name] })).documents.get(name)).toEqual(put);
			}
			await commit(session, { remove: [name] });
			expect(await text()).toBeUndefined();
		});

		test.each(['dropBefore', 'dropFrom'])('goes when %s takes what it covers', async (drop) => {
			await commit(session, { put: covering(await at('m4')) });
			await append(session, numbered(6), { [drop]: await at('m3') });
			expect(await store.dump()).not.toContain('DERIVED');
		});

		test('stays through a trim that puts it again, and through changes to later entries', async () => {
			await commit(session, { put: covering(await at('m3')) });
			await commit(session, { dropBefore: await at('m2'), put: covering(await at('m4')) });
			expect(await text()).toBe('DERIVED');
			await append(session, ['replaced'], { dropFrom: await at('m4') });
			expect(await text()).toBe('DERIVED');
			await commit(session, { dropFrom: await at('replaced') });
			await append(session, ['later']);
			expect(await text()).toBe('DERIVED');
			await commit(session, { dropBefore: await at('later'), put: covering(await at('later')) });
			await append(session, ['latest'], { dropBefore: (await at('later')) + 1n });
			expect(await text()).toBe('DERIVED');
			expect(await transcript(session)).toEqual(['latest']);
		});

		test('outlasts an empty log if it was put over one, but not a deletion by hand', async () => {
			const next = await at('m4');
			await commit(session, { dropBefore: next, dropFrom: next, put: covering(next) });
			await store.age(2 * DAY);
			await store.sweep();
			expect(await text()).toBe('DERIVED');
			expect(await transcript(session)).toEqual([]);
			await append(session, ['later']);
			expect(await text()).toBe('DERIVED');
			expect((await at('later')) >= next).toBe(true);
			await store.deleteByHand('key');
			expect(await text()).toBeUndefined();
		});

		test.each(['sweep', 'next turn'])(
			'goes with a log deleted by hand, at the %s',
			async (when) => {
				await commit(session, { put: { ...covering(await at('m3')), plain: document('DERIVED') } });
				await store.deleteByHand('key');
				await (when === 'sweep' ? store.sweep() : append(session, numbered(6)));
				expect(await store.dump()).not.toContain('DERIVED');
			},
		);

		test('goes with the last entry, unless it has a time of its own', async () => {
			const timed = document('TIMED', { expiresAt: (await now()) + 60_000 });
			await commit(session, { put: { [name]: document('DERIVED'), timed } });
			await commit(session, { dropFrom: 0n });
			expect(await store.dump()).not.toContain('DERIVED');
			await store.sweep();
			await append(session, ['m']);
			expect(await textOf(session, 'timed')).toBe('TIMED');
			await store.age(61);
			await store.sweep();
			expect(await store.dump()).not.toContain('TIMED');
		});
	});

	test('a shelf keeps documents with no log, until it is erased or idle', async () => {
		const shelf = chats.shelf('key');
		const put = { summary: document('secret'), 'any\0name': document('secret') };
		expect(await commit(shelf, { expect: { documents: { summary: '' } }, put })).toBe(true);
		expect(await commit(shelf, { expect: { documents: { summary: '' } }, put })).toBe(false);
		await commit(session, { erase: true });
		await store.age(2 * DAY);
		await store.sweep();
		expect((await shelf.read({ documents: Object.keys(put) })).documents).toEqual(
			new Map(Object.entries(put)),
		);
		await commit(shelf, { erase: true });
		expect(await commit(shelf, { expect: { generation: '' }, put })).toBe(false);
		expect(await store.dump()).not.toContain('secret');
		await commit(shelf, { expect: await marks(shelf), put, ttlSeconds: 60 });
		expect(await textOf(shelf, 'summary')).toBe('secret');
		await store.age(61);
		expect(await textOf(shelf, 'summary')).toBeUndefined();
		await store.sweep();
		expect(await store.dump()).not.toContain('secret');
	});

	describe('a directory', () => {
		const listing = (time) => ({ listing: { directory: 'all', at: time } });
		const page = (query) => chats.directory('all').page({ limit: 100, ...query });

		test('gives its first page together with those of others', async () => {
			const listed = (keys, time) => [...keys].map((storedKey) => ({ storedKey, at: time }));
			for (const key of 'abcB') await append(chats.session(key), ['m']);
			await chats.directory('all').raise([...listed('aBb', 5), ...listed('c', 1)]);
			await chats.directory('all {too}').raise(listed('c', 7));
			const [other, empty, all] = await chats.latestIn(['all {too}', 'al', 'all'], 3);
			expect(other).toEqual(listed('c', 7));
			expect(empty).toEqual([]);
			expect(all).toEqual(listed('baB', 5));
		});

		test('pages by time and then by bytes, without gaps or repeats', async () => {
			const listed = [
				['late', 9],
				['🙂', 5],
				['\uff21', 5],
				['é', 5],
				['ab', 5],
				['a', 5],
				['B', 5],
				['early', 1],
			].map(([storedKey, time]) => ({ storedKey, at: time }));
			for (const { storedKey, at: time } of listed)
				await append(chats.session(storedKey), ['m'], listing(time));
			await append(session, ['m'], { listing: { directory: 'another', at: 5 } });
			expect(await page()).toEqual(listed);
			for (const [n, after] of listed.entries()) {
				expect(await page({ after, limit: 2 })).toEqual(listed.slice(n + 1, n + 3));
			}
			expect(await page({ after: { storedKey: 'aa', at: 5 }, since: 5 })).toEqual(
				listed.slice(5, 7),
			);
		});

		test('is raised, and removed from only at an unchanged time', async () => {
			const directory = chats.directory('all');
			await append(session, ['m'], listing(5));
			await append(chats.session('new'), ['m']);
			await directory.raise([
				{ storedKey: 'key', at: 3 },
				{ storedKey: 'new', at: 1 },
				{ storedKey: 'new', at: 7 },
			]);
			expect(await page()).toEqual([
				{ storedKey: 'new', at: 7 },
				{ storedKey: 'key', at: 5 },
			]);
			await directory.remove([
				{ storedKey: 'key', at: 3 },
				{ storedKey: 'new', at: 7 },
			]);
			expect(await page()).toEqual([{ storedKey: 'key', at: 5 }]);
		});

		test('follows only commits that took effect', async () => {
			const first = appending(['m'], listing(1));
			await session.commit(first);
			await append(session, ['m'], { clear: true, ...listing(2) });
			await session.commit(first);
			await append(session, ['m'], { expect: { newest: null }, ...listing(3) });
			expect(await page()).toEqual([{ storedKey: 'key', at: 2 }]);
			await commit(session, { erase: true });
			await append(session, ['m'], { expect: { generation: '' }, ...listing(4) });
			expect(await page()).toEqual([]);
		});

		test('loses dead sessions to a sweep', async () => {
			await append(session, ['m'], listing(1));
			await append(chats.session('expired'), ['m'], { ttlSeconds: 10, ...listing(2) });
			await append(chats.session('deleted'), ['m'], listing(3));
			await store.deleteByHand('deleted');
			await store.age(11);
			await store.sweep();
			expect(await page()).toEqual([{ storedKey: 'key', at: 1 }]);
		});
	});
});

describe.each(SERVER_BACKENDS)('%s, where others write too', (_name, open) => {
	test('a scan finds every session, and then what was written since', async () => {
		const store = closing(open());
		const { chats } = store;
		const scanFrom = async (start) => {
			const found = new Map();
			for (let step = { cursor: start }; ;) {
				step = await chats.scan(step.cursor);
				for (const { storedKey, ...newest } of step.sessions) found.set(storedKey, newest);
				if (step.done) return [found, step.cursor];
			}
		};
		const odd = chats.session('a\ud800');
		await append(chats.session('long'), numbered(11_000));
		await commit(odd, {
			append: [entry('m', { at: 1 }), entry('m', { at: 2 })],
			put: { x: document('x') },
		});
		await append(chats.session('expired'), ['m'], { ttlSeconds: 10 });
		await commit(chats.shelf('shelf'), { put: { x: document('x') } });
		await store.age(11);
		const [found, cursor] = await scanFrom();
		expect([...found.keys()].sort()).toEqual([odd.storedKey(), 'long']);
		expect(found.get(odd.storedKey())).toEqual({
			position: (await entriesOf(odd))[1].position,
			at: 2,
		});
		await append(chats.session('new'), ['m']);
		expect((await scanFrom(cursor))[0].has('new')).toBe(true);
	});

	test.each(['m1', 'm2', 'm4'])('deleting %s by hand breaks a checksum', async (text) => {
		const store = closing(open());
		const session = store.chats.session('key');
		await append(session, numbered(6));
		const derived = document('DERIVED', {
			covers: { next: (await entriesOf(session))[3].position },
		});
		await commit(session, { put: { summary: derived, another: derived } });
		await store.deleteOneByHand(text);
		expect((await session.read({ documents: ['summary', 'another'] })).documents.size).toBe(0);
		expect(await store.dump()).not.toContain('DERIVED');
	});
});
