// The variable contract, through the class that the node uses.
import { randomBytes } from 'node:crypto';

import { beforeEach, describe, expect, test, vi } from 'vitest';

import { DEFAULT_MAX_TTL } from '#core/features/variables/limits';
import { BACKENDS, closing, SERVER_BACKENDS } from '../support/backends.mjs';
import { variablesIn } from '../support/variables.mjs';

const DAY = 86_400;
const entry = (name, value, type = 'string', ttlSeconds = 0) => ({ name, value, type, ttlSeconds });
const file = (bytes) =>
	entry('file', { bytes, fileName: 'año.pdf', mimeType: 'application/pdf' }, 'file');

describe.each(BACKENDS)('%s', (_name, open) => {
	let store, user;
	const of = (scope, key, idle = 30 * DAY) =>
		variablesIn(store.variables.bag(scope, key, idle), DEFAULT_MAX_TTL);
	const all = async (variables = user) =>
		(await variables.getAll()).map(({ name, value }) => [name, value]);
	beforeEach(() => {
		store = closing(open());
		user = of('user', 'key');
	});

	test('values come back in their types, under any name', async () => {
		const entries = [
			entry('*', false, 'boolean'),
			entry('NULL', '007'),
			entry('__proto__', 0, 'number'),
			entry('a.b', ''),
			entry('count', '\0\ud800'),
			entry('dirección', { b: [null], a: {} }, 'json'),
			entry('version', null, 'json'),
			entry('{"a",\\}', 'x'),
		];
		await user.set(entries);
		expect(await all()).toEqual(entries.map(({ name, value }) => [name, value]));
		expect((await user.get('*')).value).toBe(false);
		expect(await user.get('a')).toBeUndefined();
		expect(await user.delete('a')).toBe(false);
		expect(await user.delete('*')).toBe(true);
		expect(await all()).toHaveLength(7);
	});

	test('scopes and keys never see each other', async () => {
		const owners = [
			['conversation', 'key'],
			...[
				'key',
				'Key',
				'key ',
				'*',
				'k\0',
				'k\ud800',
				'k\ud801',
				'k'.repeat(5000),
				'key~sm~user',
			].map((key) => ['user', key]),
		];
		for (const [n, owner] of owners.entries()) await of(...owner).set([entry('n', n, 'number')]);
		await of('user', '*').clear();
		expect(await Promise.all(owners.map((owner) => all(of(...owner))))).toEqual(
			owners.map(([, key], n) => (key === '*' ? [] : [['n', n]])),
		);
	});

	test('a file comes back whole, is listed without its bytes, and is erased by clear', async () => {
		const bytes = randomBytes(10 * 2 ** 20);
		await user.set([file(bytes)]);
		expect((await user.get('file')).file.equals(bytes)).toBe(true);
		expect(await user.getAll()).toMatchObject([
			{ file: undefined, value: { fileName: 'año.pdf', size: bytes.length } },
		]);
		await user.set([file(Buffer.alloc(0))]);
		expect((await user.get('file')).file).toHaveLength(0);
		await user.clear();
		expect(await store.dump()).not.toMatch(/\.pdf|\/pdf/);
	});

	test.each([
		['64 KB', entry('a', 'é'.repeat(32_769))],
		['10 MB', file(Buffer.alloc(10 * 2 ** 20 + 1))],
		['maximum of 86400 s', entry('a', {}, 'json', DAY + 1)],
		['maximum of 604800 s', { ...file(Buffer.alloc(1)), ttlSeconds: 7 * DAY + 1 }],
	])('past %s, a whole step is refused', async (cause, tooMuch) => {
		await user.set([entry('a', 'old')]);
		await expect(user.set([entry('b', 'new'), tooMuch])).rejects.toMatchObject({
			message: expect.stringContaining(cause),
			fix: expect.stringContaining('Data Table'),
		});
		expect(await all()).toEqual([['a', 'old']]);
	});

	test('a key holds 1,000 variables, not counting expired ones', async () => {
		await user.set(
			Array.from({ length: 1000 }, (_, n) => entry(`v${n}`, 'x', 'string', n === 0 ? 10 : 0)),
		);
		await expect(user.set([entry('v1', 'y'), entry('more', 'x')])).rejects.toThrow('1,000');
		await expect(user.increment('more', 1, 0)).rejects.toThrow('1,000');
		await user.set([entry('v1', 'y')]);
		await store.age(11);
		expect((await user.increment('more', 1, 0)).value).toBe(1);
	});

	test('increment is exact and atomic, keeps the expiry, and refuses text', async () => {
		const { expiresAt } = await user.increment('n', 0.1, 100);
		expect(await user.increment('n', '0.2', 0)).toMatchObject({ value: 0.3, expiresAt });
		await Promise.all(Array.from({ length: 50 }, () => of('user', 'key').increment('n', 0.1, 0)));
		await user.set([entry('text', '5')]);
		await expect(user.increment('text', 1, 0)).rejects.toThrow('cannot be incremented');
		expect(await all()).toEqual([
			['n', 5.3],
			['text', '5'],
		]);
	});

	test('each type expires in its time, and is then deleted', async () => {
		await user.set([
			entry('brief', 'x', 'string', 60),
			entry('json', {}, 'json'),
			file(Buffer.from('x')),
			entry('text', 'x'),
		]);
		for (const [seconds, gone] of [
			[61, 'brief'],
			[DAY, 'json'],
			[6 * DAY, 'file'],
		]) {
			expect(await user.get(gone)).toBeDefined();
			await store.age(seconds);
			await store.sweep();
			expect(await store.dump()).not.toMatch(new RegExp(`["':]${gone}\\\\?"[,}]`));
		}
		expect(await all()).toEqual([['text', 'x']]);
	});

	test('a read renews the idle period, which holds without a sweep', async () => {
		const chat = of('conversation', 'key', 100);
		await chat.set([entry('secret', 'x'), entry('brief', 'x', 'string', 70)]);
		await of('conversation', 'other', 100).set([entry('secret', 'x')]);
		for (let n = 0; n < 3; n++) {
			await store.age(80);
			expect(await all(chat)).toEqual([['secret', 'x']]);
		}
		await store.age(101);
		await chat.set([entry('new', 'x')]);
		expect(await all(chat)).toEqual([['new', 'x']]);
		await store.sweep();
		expect(await store.dump()).not.toContain('secret');
	});

	test.each(['read', 'sweep'])(
		'a variable lasts until its reported time, past an idle %s',
		async (step) => {
			const chat = of('conversation', 'key', 3600);
			const [{ expiresAt }] = await chat.set([
				entry('timed', 'x', 'string', 7200),
				entry('secret', 'x'),
			]);
			await store.age(3700);
			await (step === 'sweep' ? store.sweep() : chat.get('other'));
			expect(await store.dump()).not.toContain('secret');
			await store.age(3400);
			expect(await chat.getAll()).toMatchObject([{ name: 'timed', expiresAt }]);
			await store.age(200);
			expect(await all(chat)).toEqual([]);
		},
	);

	test('erasing an owner says how many variables went', async () => {
		expect(await store.variables.erase([{ scope: 'user', key: 'key' }])).toBe(0);
		// Postgres has made no table for that.
		if (store.table) expect(await store.dump()).toBe('[]');
		await user.set([entry('a', 'secret'), entry('b', 'secret')]);
		expect(await store.variables.erase([{ scope: 'user', key: 'key' }])).toBe(2);
		expect(await store.dump()).not.toContain('secret');
	});
});

test.each(SERVER_BACKENDS)("on %s, a worker's fast clock expires nothing", async (_name, open) => {
	const store = closing(open());
	const variables = variablesIn(store.variables.bag('user', 'key', 100));
	const [{ expiresAt }] = await variables.set([
		entry('timed', 'x', 'string', 60),
		entry('idle', 'x'),
	]);
	vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 3_600_000 });
	await store.sweep();
	expect(await variables.getAll()).toHaveLength(2);
	expect((await variables.increment('n', 1, 60)).expiresAt - expiresAt).toBeLessThan(600_000);
});
