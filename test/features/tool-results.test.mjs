// Huge results are shortened when they are stored and read, before the view sees them.
import { describe, expect, test } from 'vitest';

import { openMemory } from '../../scripts/lib/memory.mjs';
import { ai, append, calls, fill, human, result } from '../../scripts/lib/turns.mjs';
import { BACKENDS, closing } from '../support/backends.mjs';
import { calendarEvents } from '../support/calendar.mjs';

describe.each(BACKENDS)('%s', (_name, open) => {
	async function resultShown(content, laterTurns, options) {
		const { chats } = closing(open());
		await append(chats, 'key', [human('q'), calls('c'), result('c', content), ai('a')]);
		await fill(chats, 'key', laterTurns);
		return (await openMemory(chats, 'key', options).load())[2].content;
	}

	test('a recent result of 20,000 characters is whole', async () => {
		const content = JSON.stringify(calendarEvents(28));
		expect(content.length).toBeGreaterThan(18_000);
		expect(await resultShown(content, 1)).toBe(content);
	});

	test.each([
		['a recent turn', 0, {}],
		['an older turn', 3, {}],
		['a turn that is read without its brief', 3, { toolResultTokens: 900 }],
	])('a huge list keeps every ID and name in %s', async (_where, laterTurns, options) => {
		const events = calendarEvents(8).map((event) => ({
			...event,
			description: 'long text '.repeat(5000),
		}));
		const shown = JSON.parse(await resultShown(JSON.stringify(events), laterTurns, options));
		expect(shown.result).toMatchObject(events.map(({ id, summary }) => ({ id, summary })));
	});

	test('a list that is shortened twice still counts the items that are missing', async () => {
		const { result: items } = JSON.parse(await resultShown(JSON.stringify(calendarEvents(400)), 3));
		expect(items.at(-1)).toBe(`[${400 - (items.length - 1)} more]`);
	});
});
