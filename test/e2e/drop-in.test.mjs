import { describe, expect, test } from 'vitest';

import { words } from '../../scripts/lib/turns.mjs';
import { aiNode } from '../../scripts/lib/workflows.mjs';
import { unique } from '../support/backends.mjs';
import { calculate, CALCULATOR, lines, logOf, questions, useN8n } from '../support/n8n.mjs';

const n8n = useN8n();

describe.each([
	['postgresMemory', 'memoryPostgresChat', 1.4, {}],
	['redisMemory', 'memoryRedisChat', 1.6, { keyPrefix: '' }],
])("%s and n8n's %s", (type, theirType, theirVersion, options) => {
	const NAME = 'Memory (old)';
	const theirs = (parameters, name = NAME, version = theirVersion) =>
		n8n.bot(
			aiNode(
				name,
				theirType,
				version,
				{ contextWindowLength: 50, ...parameters },
				{ credentials: n8n.credentialsFor(type) },
			),
			{ subNodes: [CALCULATOR] },
		);
	const ours = (parameters, name = NAME) =>
		n8n.bot(
			n8n.memory(
				type,
				{ sessionIdType: 'fromInput', contextWindowLength: 50, options, ...parameters },
				name,
			),
			{ subNodes: [CALCULATOR] },
		);
	const say = async (bot, sessionId, text) => (
		await bot.run({ sessionId, text }),
		n8n.asked().at(-1)
	);

	test('take turns in one session, and see the same history', async () => {
		const tableName = unique();
		const id = unique();
		const bots = [await theirs({ tableName }), await ours({ tableName: tableName.toUpperCase() })];
		const texts = ['one', 'two', calculate('1+2'), calculate('3+4')];
		for (const [n, text] of texts.entries()) await say(bots[n % 2], id, text);
		const byThem = await say(bots[0], id, 'five');
		const byUs = await say(bots[1], id, 'six');
		expect(questions(byUs)).toEqual([...texts, 'five', 'six']);
		expect(lines(byUs).slice(0, 13)).toEqual(lines(byThem));
		expect(JSON.stringify(byThem.body)).not.toContain('session_memory');
	});

	test("n8n's node reads the whole of a session that we summarised", async () => {
		const tableName = unique();
		const id = unique();
		const bot = await ours({ tableName, strategy: 'summary', maxTokenLimit: 300, sessionTTL: 600 });
		const texts = [1, 2, 3, 4, 5, 6].map((n) => words(`T${n}`, 50));
		for (const text of texts) await say(bot, id, text);
		expect(n8n.summaryCalls()).not.toEqual([]);
		expect(questions(await say(await theirs({ tableName }), id, 'q'))).toEqual([...texts, 'q']);
	});

	test.each([
		[
			'its default name',
			type === 'redisMemory' ? 'Redis Chat Memory' : 'Postgres Chat Memory',
			undefined,
		],
		['another name', 'Brain', undefined],
		['no suffix', 'Brain', 1.3],
	])(
		'a session under %s is pointed out, and the advice continues it',
		async (_case, name, version) => {
			const tableName = unique();
			const id = unique();
			await say(await theirs({ tableName }, name, version), id, 'old');
			const fresh = await ours({ tableName, options: {} }, 'Memory');
			await say(fresh, id, 'new');
			const namespace = version ? '' : name.replaceAll(' ', '_');
			const [advice] = logOf(await fresh.execution())[0].warnings;
			expect(advice).toContain(
				version
					? 'add Keep Bots Apart (Namespace) and leave it empty'
					: `set Keep Bots Apart (Namespace) to "${namespace}"`,
			);
			expect(advice.includes('add Key Prefix and delete the "chat:" in it')).toBe(
				type === 'redisMemory',
			);
			expect(
				questions(
					await say(await ours({ tableName, options: { ...options, namespace } }), id, 'q'),
				),
			).toEqual(['old', 'q']);
			await say(fresh, unique(), 'new');
			expect(logOf(await fresh.execution())[0].warnings).toBeUndefined();
		},
	);
});
