// Whose words are whose, and what stays gone, where the features meet in a real n8n.
import { expect, inject, test } from 'vitest';

import { baseNode } from '../../scripts/lib/workflows.mjs';
import { closing, postgres, unique } from '../support/backends.mjs';
import { conversations, publishDesk } from '../support/desk.mjs';
import { gatedBot, waitingTool } from '../support/gate.mjs';
import { logOf, questions, useN8n } from '../support/n8n.mjs';

const n8n = useN8n();
const userKey = '={{ $json.person }}';

/** Memory nodes on a table of their own, and all that it holds. */
function newTable() {
	const { table: tableName, dump } = closing(postgres(inject('postgres')));
	const memory = (options, rest) =>
		n8n.memory('postgresMemory', {
			tableName,
			options: { userKey, recall: true, ...options },
			...rest,
		});
	const desk = (...operations) =>
		publishDesk(
			n8n,
			memory(),
			operations.map((operation) => conversations(operation, { operation })),
		);
	return { memory, desk, dump };
}

const lastView = () => questions(n8n.asked().at(-1)).slice(0, -1).join('\n');

test('two people in one burst each keep their own words', async () => {
	const { memory, desk, dump } = newTable();
	const bot = await gatedBot(n8n, memory(), { gate: { quietPeriod: 0 } });
	await bot.post(
		{ user: 'group', person: 'ann', text: 'my zebra is ill' },
		{ user: 'group', person: 'bob', text: 'my llama is fine' },
	);
	await bot.send({ user: 'private', person: 'bob', text: 'zebra or llama?' });
	expect(lastView().match(/my \w+/g)).toEqual(['my llama']);
	const { run } = await desk('eraseUser');
	await run('eraseUser', { person: 'ann' });
	expect([...new Set((await dump()).match(/my (zebra|llama)/g))]).toEqual(['my llama']);
});

test('a user who is erased while their run waits leaves nothing, then or later', async () => {
	const { memory, desk, dump } = newTable();
	const tool = await waitingTool(n8n, { resume: 'webhook', options: {} });
	const bot = await gatedBot(n8n, memory(), { gate: { quietPeriod: 0 }, tools: [tool] });
	await bot.send({ user: 'old', person: 'ann', text: 'my zebra is ill' });
	bot
		.post({ user: 'new', person: 'ann', text: 'zebra: use Slow {"input":"llama"}' })
		.catch(() => {});
	const statuses = async () => (await n8n.api.executions(bot.id)).map(({ status }) => status);
	await expect.poll(statuses).toContain('waiting');
	expect(lastView()).toContain('my zebra is ill');

	await (await desk('eraseUser')).run('eraseUser', { person: 'ann' });
	expect(await dump()).not.toContain('zebra');
	await n8n.api.resume(tool.parameters.workflowId.value);
	await expect.poll(statuses).toEqual(['success', 'success']);
	expect(lastView() + (await dump())).not.toMatch(/zebra|llama/);
});

test("the gate keeps a webhook's secrets out of the store, and the item that leaves is whole", async () => {
	const { memory, dump } = newTable();
	const bot = await gatedBot(n8n, memory(), {
		gate: { quietPeriod: 1 },
		agent: baseNode('Ready', 'noOp', 1),
	});
	const request = (text) => ({
		user: 'u',
		text,
		headers: { authorization: 'SECRET' },
		body: { apikey: 'SECRET', n: 1 },
	});
	let bytes = '';
	const answered = bot.post(request('first'), request('second'));
	await expect.poll(async () => (bytes = await dump())).toContain('second');
	await answered;
	const [{ json }] = (await bot.execution()).runData.Gate[0].data.main[0];
	expect(bytes.includes('SECRET')).toBe(false);
	expect(json.headers).toEqual({ authorization: 'SECRET' });
	expect(json.messages).toEqual([{ user: 'u', text: 'first', body: { n: 1 } }, request('second')]);
});

test('a short chat that expires is learned from, and its words go with it', async () => {
	const { memory } = newTable();
	const bot = await n8n.bot(memory({ facts: true, shareUsers: true }, { sessionTTL: 1 }));
	await bot.run({ user: 'old', person: 'ann', text: 'I am allergic to nuts. My PIN is 4711' });
	await expect
		.poll(async () => {
			await bot.run({ user: unique(), person: 'ann', text: 'hello' });
			return lastView().match(/Is allergic to nuts|4711/g);
		})
		.toEqual(['Is allergic to nuts']);
});

test('visitors who are all "guest" share nothing, and are told so', async () => {
	const bot = await n8n.bot(newTable().memory());
	await bot.run({ user: 'one', person: 'Guest', text: 'my zebra' });
	await bot.run({ user: 'other', person: 'Guest', text: 'zebra?' });
	expect(lastView()).toBe('');
	expect(logOf(await bot.execution())[0].warnings).toEqual([
		expect.stringContaining('this visitor is anonymous'),
	]);
});
