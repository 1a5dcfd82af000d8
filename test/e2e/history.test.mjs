// What the model is given in a real n8n, and Chat Memory Manager's edits.
import { expect, inject, test } from 'vitest';

import { scriptedReply } from '../../scripts/lib/model/script.mjs';
import { sql } from '../../scripts/lib/servers.mjs';
import { openPostgres } from '../../scripts/lib/stores.mjs';
import { ai, append, fill, human, words } from '../../scripts/lib/turns.mjs';
import { aiNode } from '../../scripts/lib/workflows.mjs';
import { closing, unique } from '../support/backends.mjs';
import { publishDesk } from '../support/desk.mjs';
import { calculate, CALCULATOR, lines, logOf, questions, useN8n } from '../support/n8n.mjs';

const n8n = useN8n();
const tableName = unique();
const { chats } = closing(openPostgres(inject('postgres'), tableName));
const memory = (parameters, typeVersion = 1) => ({
	...n8n.memory('postgresMemory', { tableName, ...parameters }),
	typeVersion,
});

test("version 1.1 dates a message from before a pause in the workflow's time zone, and 1 does not", async () => {
	const shown = [];
	for (const version of [1.1, 1]) {
		const user = unique();
		await append(
			chats,
			user,
			[human('deliver it tomorrow'), ai('ok')].map((record) => ({
				...record,
				at: Date.UTC(2026, 2, 4, 4),
			})),
		);
		const bot = await n8n.bot(memory({}, version), { settings: { timezone: 'Asia/Tokyo' } });
		shown.push(lines(await bot.say(user, 'q')).slice(0, 2));
	}
	expect(shown).toEqual([
		[
			expect.stringMatching(/^user: \[2026-03-04 13:00 .*time now is .*\]\ndeliver it tomorrow$/),
			'assistant: ok',
		],
		['user: deliver it tomorrow', 'assistant: ok'],
	]);
});

test('all rounds of a run get one history, though a fold and another turn land, and it is logged once', async () => {
	const user = unique();
	await fill(chats, user, 10, (n) => [human(words(`T${n}`, 90)), ai(words('reply', 90))]);
	const bot = await n8n.bot(memory({ strategy: 'summary' }), { subNodes: [CALCULATOR] });
	n8n.model.reply = async (request) => (
		await append(chats, user, [human('meanwhile'), ai('ok')]),
		scriptedReply(request)
	);
	await bot.say(user, `${calculate('1+1')}; ${calculate('2+2')}`);
	const histories = n8n.asked().map((request) => lines(request).slice(0, 21).join());
	expect(histories.length).toBe(3);
	expect(new Set(histories).size).toBe(1);
	expect(n8n.summaryCalls().length).toBe(1);
	const loads = logOf(await bot.execution()).filter(
		({ action }) => action === 'loadMemoryVariables',
	);
	expect(
		loads.map(({ sameAsFirstRound, messages }) => sameAsFirstRound ?? messages.length),
	).toEqual([20, true, true]);
	expect(questions(await bot.say(user, 'q'))[0]).toContain('SUMMARY');
});

test('at a tiny limit, the log shows the summary that the model got, and warns', async () => {
	const bot = await n8n.bot(memory({ strategy: 'summary', maxTokenLimit: 70 }));
	const user = unique();
	for (const text of ['My name is Alice', ...Array(6).fill('one two three')])
		await bot.say(user, text);
	const request = await bot.say(user, 'q');
	const [load] = logOf(await bot.execution());
	expect(questions(request)[0].split('\n')[1]).toEqual(load.summary);
	expect(load.warnings[0]).toEqual(expect.stringContaining('too small'));
	expect(load.summary).toContain('Alice');
});

test('a window with a step keeps its start', async () => {
	const bot = await n8n.bot(memory({ contextWindowLength: 1, options: { windowStep: 2 } }));
	const user = unique();
	const starts = [];
	for (let n = 0; n < 5; n++) starts.push(questions(await bot.say(user, `q${n}`))[0]);
	expect(starts).toEqual(['q0', 'q0', 'q0', 'q2', 'q2']);
});

test('Delete Last N touches only those rows, and Insert reads none', async () => {
	const user = unique();
	await fill(chats, user, 300);
	const rows = () =>
		sql(
			inject('postgres'),
			`SELECT id, created_at FROM ${tableName} WHERE session_id = $1 ORDER BY id`,
			[user],
		);
	const before = await rows();
	const { run, execution } = await publishDesk(n8n, memory(), [
		aiNode('last', 'memoryManager', 1.1, {
			mode: 'delete',
			deleteMode: 'lastN',
			lastMessagesCount: '={{ $json.n }}',
		}),
		aiNode('insert', 'memoryManager', 1, {
			mode: 'insert',
			messages: { messageValues: [{ type: 'ai', message: 'x' }] },
		}),
	]);
	await run('last', { user, n: 3 }, { user, n: 0 }, { user, n: 1000 });
	expect(await rows()).toEqual(before.slice(0, 597));
	// Version 1 of that node outputs the session as it is afterwards.
	expect(await run('insert', { user })).toHaveLength(598);
	expect(logOf(await execution()).map(({ action }) => action)).toEqual([
		'saveContext',
		'getMessages',
	]);
});
