import { expect, test } from 'vitest';

import { Runtime } from '#core/runtime/runtime';
import { Login, throttleLogin } from '../../dist/nodes/MemoryInbox/login.js';

function clocked() {
	const clock = { now: 1e12, waits: [] };
	const runtime = new Runtime(() => clock.now);
	const wait = async (ms) => void (clock.waits.push(ms), (clock.now += ms));
	return {
		clock,
		attempt: (client, isRight) => throttleLogin(runtime, client, () => isRight, wait),
	};
}

test("guesses at once are taken in turn, ever more slowly, and hold up only their own client's", async () => {
	const { clock, attempt } = clocked();
	const outcomes = await Promise.all(Array.from({ length: 22 }, () => attempt('a', false)));
	expect(outcomes).toEqual([...Array(20).fill(false), 'tooMany', 'tooMany']);
	expect(clock.waits.splice(0).slice(0, 7)).toEqual([250, 500, 1000, 2000, 4000, 8000, 8000]);
	expect(await attempt('b', true)).toBe(true);
	expect(clock.waits).toEqual([]);
	expect(await attempt('a', true)).toBe(true);
	expect(clock.waits.splice(0)).toEqual([8000]);
	clock.now += 16 * 60_000;
	await attempt('a', false);
	expect(await attempt('a', true)).toBe(true);
	expect(clock.waits).toEqual([]);
});

test('a token ends with its time, and with the password', () => {
	const login = new Login('staff:one', 'salt');
	expect(login.acceptsToken(login.token())).toBe(true);
	expect(login.acceptsToken(login.token(Date.now() - 1))).toBe(false);
	expect(new Login('staff:two', 'salt').acceptsToken(login.token())).toBe(false);
});
