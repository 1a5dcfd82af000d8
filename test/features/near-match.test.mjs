// A colleague's wrong key or namespace, on every store.
import { beforeEach, describe, expect, test } from 'vitest';

import { appendMessages } from '#core/conversation/append';
import { pause } from '#core/features/hand-off/take-over';
import { nearMatchOf } from '#core/operations/near-match';
import { presenceOf } from '#core/operations/presence';
import { recordOf } from '#core/operations/transcript';
import { activeDirectory } from '#core/scope/scope';
import { openMemory } from '../../scripts/lib/memory.mjs';
import { BACKENDS, closing } from '../support/backends.mjs';

describe.each(BACKENDS)('%s', (_name, open) => {
	let store;
	beforeEach(() => void (store = closing(open()).chats));
	const scopeOf = (key, namespace = 'bot') => openMemory(store, key, { namespace }).scope;
	const write = (role, ...which) =>
		appendMessages(scopeOf(...which), [{ record: recordOf({ role, author: null, text: 'Hi' }) }]);
	const meantBy = (...which) => nearMatchOf(scopeOf(...which), ['shop']);

	test('pauses, notes and any number of messages from staff make no conversation', async () => {
		const existed = async () => (await presenceOf(scopeOf('a').session)).existed;
		await pause(scopeOf('a'), 60);
		for (const role of ['note', ...Array(5).fill('operator')]) await write(role, 'a');
		expect(await existed()).toBe(false);
		await write('user', 'a');
		expect(await existed()).toBe(true);
	});

	test('another spelling of the key is found, and no other key', async () => {
		const meant = {
			'+1 (555) 010-0': '15550100',
			'15550100@s.whatsapp.net': '15550100',
			'15550100__bot': '15550100',
			15550101: '15550101@s.whatsapp.net',
			'0015550102': '+15550102',
			'alice@Example.com ': 'Alice@example.com',
			1555010: undefined,
			'alice@example.org': undefined,
		};
		for (const key of new Set(Object.values(meant))) if (key) await write('user', key);
		for (const [given, key] of Object.entries(meant)) {
			await write('operator', given);
			expect(await meantBy(given), given).toEqual(key && { key, namespace: 'bot' });
		}
	});

	test('a usual spelling is found when the conversation is not among the latest', async () => {
		await write('user', '15550100@c.us');
		const directory = store.directory(activeDirectory('bot'));
		await directory.remove(await directory.page({ limit: 1 }));
		expect(await meantBy('+15550100')).toEqual({ key: '15550100@c.us', namespace: 'bot' });
	});

	test('another namespace is found, past those of earlier wrong guesses', async () => {
		await pause(scopeOf('a', 'paused'), 60);
		for (const namespace of ['', 'bot', 'guess']) await write('operator', 'a', namespace);
		await write('user', 'ab', 'shop');
		expect(await meantBy('a')).toBeUndefined();
		await write('user', 'a', 'shop');
		expect(await meantBy('a')).toEqual({ key: 'a', namespace: 'shop' });
		await write('user', 'b', '');
		expect(await meantBy('b')).toEqual({ key: 'b', namespace: '' });
	});
});
