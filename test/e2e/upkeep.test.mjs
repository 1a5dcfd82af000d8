// The owner's chores in a real n8n: pruning, moving, reporting and erasing.
import { randomUUID } from 'node:crypto';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';

import { expect, onTestFinished, test } from 'vitest';

import { loadExample } from '../../scripts/lib/examples.mjs';
import { openMemory } from '../../scripts/lib/memory.mjs';
import { listen, LOOPBACK } from '../../scripts/lib/processes.mjs';
import { baseNode, webhookNode, workflow } from '../../scripts/lib/workflows.mjs';
import { closing, postgres, redis, unique } from '../support/backends.mjs';
import { conversations, publishDesk } from '../support/desk.mjs';
import { questions, useN8n } from '../support/n8n.mjs';
import { variablesIn } from '../support/variables.mjs';

const n8n = useN8n();
const userKey = '={{ $json.person }}';
const node = (operation, parameters, name = operation) =>
	conversations(name, { operation, ...parameters });
const hintsOf = async ({ execution }, name) =>
	((await execution()).runData[name][0].hints ?? []).map(({ message }) => message).join('\n');

function turnOf(text, daysAgo) {
	const at = new Date(Date.now() - daysAgo * 86_400_000).toISOString();
	return [
		{ role: 'user', text, at },
		{ role: 'assistant', text: 'ok', at },
	];
}

test('Prune counts first, then deletes what is older than 90 days', async () => {
	const memory = n8n.memory('postgresMemory', { tableName: unique() });
	const desk = await publishDesk(n8n, memory, [
		node('import'),
		node('prune'),
		node('prune', { dryRun: false }, 'really'),
	]);
	await desk.run(
		'import',
		{ user: 'regular', messages: [...turnOf('ancient', 400), ...turnOf('recent', 10)] },
		{ user: 'gone', messages: turnOf('ancient', 91) },
	);
	const counts = { trimmedConversations: 1, deletedConversations: 1, messages: 4 };
	expect(await desk.run('prune', {})).toMatchObject([{ dryRun: true, ...counts }]);
	expect(await hintsOf(desk, 'prune')).toMatch(
		/no Namespace, so Prune reaches every bot[^]*turn Dry Run off/,
	);
	expect(await desk.run('really', {})).toMatchObject([{ dryRun: false, ...counts }]);
	await desk.run('Agent', { user: 'regular', text: 'now' });
	expect(questions(n8n.asked().at(-1))).toEqual([expect.stringContaining('recent'), 'now']);
});

test('a bot moves from the file to Redis, and into the file of a workflow with a new ID', async () => {
	const options = { userKey, recall: true, shareUsers: false };
	const paged = { limit: 2, options: { cursor: '={{ $json.nextCursor }}' } };
	const operations = () => [
		node('exportAll', paged),
		node('import'),
		node('import', { messages: '={{ $json.backup }}' }, 'restore'),
		node('setDetails', { details: { tags: 'vip' } }),
		node('pause'),
		node('list'),
		node('exportUser'),
	];
	const inFile = () => n8n.memory('windowBufferMemory', { storage: 'file', options });
	const inRedis = n8n.memory('redisMemory', {
		options: { ...options, namespace: unique(), shareUsers: true },
	});
	async function everythingOf(desk) {
		const items = [];
		do items.push(...(await desk.run('exportAll', { nextCursor: items.at(-1)?.nextCursor })));
		while (items.at(-1).nextCursor);
		return items;
	}

	const file = await publishDesk(n8n, inFile(), operations());
	for (const user of ['a', 'b', 'c'])
		await file.run('Agent', { user, person: 'ann', text: `my zebra ${user}` });
	await file.run('setDetails', { user: 'a' });
	await file.run('pause', { user: 'b' });
	const listed = await file.run('list', {});
	const items = await everythingOf(file);

	const redis = await publishDesk(n8n, inRedis, operations());
	expect(await redis.run('import', ...items)).toMatchObject(
		Array(3).fill({ imported: 2, changed: true }),
	);
	expect(await hintsOf(redis, 'import')).toContain('Erase that again');
	expect(await redis.run('import', ...items)).toMatchObject(
		Array(3).fill({ imported: 0, changed: false }),
	);
	expect(await redis.run('list', {})).toEqual(listed);

	const copy = await publishDesk(n8n, inFile(), operations());
	await copy.run('restore', { backup: JSON.stringify(items) });
	await copy.run('Agent', { user: 'new', person: 'ann', text: 'zebra?' });
	expect(questions(n8n.asked().at(-1))[0]).toMatch(/my zebra a[^]*my zebra c/);

	const other = await publishDesk(n8n, inFile(), operations());
	await other.run('import', ...(await redis.run('exportUser', { person: 'ann' })));
	expect((await other.run('list', {})).map(({ key }) => key)).toEqual(['c', 'b', 'a']);
});

test("the manual's loop takes each page from Postgres, through a file, into Redis", async () => {
	const source = closing(postgres());
	const target = closing(redis());
	const chats = ['a', 'b', 'c', 'd'];
	for (const key of chats) await openMemory(source.chats, key).save(`in ${key}`, 'ok');
	const cartIn = ({ variables }) => variablesIn(variables.bag('user', 'ann', 3600));
	await cartIn(source).set([{ name: 'cart', type: 'number', value: 3 }]);

	const nextCursor = "={{ $('Export').last().json.nextCursor }}";
	const exists = { type: 'string', operation: 'exists', singleValue: true };
	const conditions = {
		options: { version: 2, typeValidation: 'strict' },
		combinator: 'and',
		conditions: [{ leftValue: nextCursor, operator: exists }],
	};
	const assignments = { assignments: [{ name: 'nextCursor', type: 'string', value: nextCursor }] };
	const exportOptions = {
		cursor: '={{ $json.nextCursor }}',
		variablesTableName: `${source.table}_vars`,
	};
	const path = randomUUID();
	const chain = [
		webhookNode(path),
		node('exportAll', { limit: 2, options: exportOptions }, 'Export'),
		baseNode('Convert', 'convertToFile', 1.1, { operation: 'toJson', options: {} }),
		baseNode('Extract', 'extractFromFile', 1, { operation: 'fromJson', options: {} }),
		baseNode('Split Out', 'splitOut', 1, { fieldToSplitOut: 'data', options: {} }),
		node('import', { options: { variablesKeyPrefix: target.prefix } }),
		baseNode('If', 'if', 2.2, { conditions, options: {} }),
		baseNode('Next', 'set', 3.4, { assignments, options: {} }, { executeOnce: true }),
	];
	const memories = [
		n8n.memory('postgresMemory', { tableName: source.table }, 'Old'),
		n8n.memory('redisMemory', { options: { keyPrefix: target.prefix } }, 'New'),
	];
	const id = await n8n.api.publish(
		workflow(
			'Move',
			[...chain, ...memories],
			[
				...chain.slice(1).map(({ name }, index) => [chain[index].name, name]),
				['Next', 'Export'],
				['Old', 'Export', 'ai_memory'],
				['New', 'import', 'ai_memory'],
			],
		),
	);
	await n8n.api.webhook(path, {});
	const { error, runData } = await n8n.api.lastExecution(id);
	expect(error).toBeUndefined();
	expect(runData.Export).toHaveLength(3);
	for (const key of chats) {
		const [first] = await openMemory(target.chats, key).load('hi');
		expect(first.content).toContain(`in ${key}`);
	}
	expect((await cartIn(target).get('cart')).value).toBe(3);
});

test('a wrong key says so, and names the one that was meant', async () => {
	const memory = n8n.memory('windowBufferMemory', { options: { userKey } });
	const fromUserKey = '={{ $json.from }}';
	const desk = await publishDesk(n8n, memory, [
		node('resume'),
		node('append', { role: 'assistant', text: 'Hello' }),
		node('setDetails'),
		node('eraseUser'),
		node('mergeUser', { fromUserKey }),
	]);
	await desk.run('Agent', { user: 'visitor-1', person: 'ann@example.com', text: 'hi' });
	const nearMatch = { key: 'visitor-1', namespace: '' };
	for (const name of ['resume', 'append', 'setDetails']) {
		expect(await desk.run(name, { user: 'visitor-1x' }), name).toMatchObject([
			{ existed: false, nearMatch },
		]);
		expect(await hintsOf(desk, name)).toContain('Did you mean the Session Key "visitor-1"?');
	}
	expect(await desk.run('resume', { user: 'visitor-1' })).toEqual([
		{ key: 'visitor-1', pausedUntil: null, existed: true },
	]);
	expect(await desk.run('eraseUser', { person: 'Ann@example.com' })).toMatchObject([
		{ existed: false, nearMatch: { key: 'ann@example.com' } },
	]);
	const typo = { person: '42', from: 'ann@exmaple.com' };
	expect(await desk.run('mergeUser', typo)).toMatchObject([
		{ fromExisted: false, fromNearMatch: { key: 'ann@example.com' } },
	]);
	expect(await hintsOf(desk, 'mergeUser')).toContain(
		'Did you mean the From User Key "ann@example.com"?',
	);
	expect(await desk.run('mergeUser', { person: '42', from: 'ann@example.com' })).toMatchObject([
		{ fromExisted: true, conversations: 1 },
	]);
});

test("the recipe deletes an erased person's executions with n8n's own node", async () => {
	const key = { label: unique(), expiresAt: null, scopes: ['execution:delete'] };
	const { rawApiKey: apiKey } = await n8n.api.rest('POST', 'api-keys', key);
	const credentials = await n8n.api.credential('n8nApi', {
		apiKey,
		baseUrl: `${n8n.api.url}/api/v1`,
	});
	const deletion = {
		resource: 'execution',
		operation: 'delete',
		executionId: '={{ $json.executionIds }}',
	};
	const more = [
		baseNode('Split Out', 'splitOut', 1, { fieldToSplitOut: 'executionIds', options: {} }),
		baseNode('n8n', 'n8n', 1, deletion, { credentials, onError: 'continueRegularOutput' }),
	];
	const memory = n8n.memory('postgresMemory', { tableName: unique(), options: { userKey } });
	const links = [
		['eraseUser', 'Split Out'],
		['Split Out', 'n8n'],
	];
	const desk = await publishDesk(n8n, memory, [node('eraseUser')], { more, links });
	const ids = [];
	for (const person of ['ann', 'ann', 'ann', 'bob']) {
		await desk.run('Agent', { user: `chat of ${person}`, person, text: 'my zebra' });
		ids.push((await desk.execution()).id);
	}
	// n8n may have pruned one already, which must not stop the others.
	await n8n.api.rest('POST', 'executions/delete', { ids: [ids[0]] });
	await desk.run('eraseUser', { person: 'ann' });
	const kept = [];
	for (const id of ids) if (await n8n.api.execution(id).catch(() => false)) kept.push(id);
	expect(kept).toEqual([ids[3]]);
});

test('the Monday report counts the week', async () => {
	const tableName = unique();
	const desk = await publishDesk(n8n, n8n.memory('postgresMemory', { tableName }), [
		node('import'),
		node('pause'),
		node('resume'),
	]);
	await desk.run(
		'import',
		{ user: 'quiet', messages: turnOf('hi', 8) },
		{ user: 'regular', messages: [...turnOf('hi', 30), ...turnOf('hi', 2)] },
	);
	await desk.run('Agent', { user: 'new', text: 'hi' });
	await desk.run('pause', { user: 'new' });
	await desk.run('resume', { user: 'new' });

	const sent = [];
	const telegram = createServer(async (request, response) => {
		sent.push((await json(request)).text);
		response.setHeader('content-type', 'application/json').end('{"ok":true}');
	});
	onTestFinished(() => telegram.close());
	const baseUrl = `http://${LOOPBACK}:${await listen(telegram)}`;
	const credential = await n8n.api.credential('telegramApi', { accessToken: 'token', baseUrl });
	const example = loadExample('monday-report', { ...n8n.credentials, ...credential });
	const parametersOf = (name) => example.nodes.find((each) => each.name === name).parameters;
	Object.assign(parametersOf('Postgres Memory'), { tableName, options: { namespace: '' } });
	parametersOf('Every Monday').rule.interval = [{ field: 'seconds', secondsInterval: 2 }];
	const id = await n8n.api.publish(example);
	onTestFinished(() => n8n.api.rest('POST', `workflows/${id}/deactivate`, {}));
	await expect.poll(() => sent[0], { timeout: 30_000 }).toBeDefined();
	expect(sent[0].split('\n')).toEqual([
		"The bot's week",
		'Active chats: 2',
		'New among them: 1',
		'Their turns so far: 3',
		'Handed to a colleague: 1',
		'Waiting for a colleague: 0',
		'Failed and unanswered: 0',
	]);
});
