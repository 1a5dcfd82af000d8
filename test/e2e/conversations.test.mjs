import { randomUUID } from 'node:crypto';

import { describe, expect, test } from 'vitest';

import { agentNode, BY_USER } from '../../scripts/lib/bot.mjs';
import { scriptedReply } from '../../scripts/lib/model/script.mjs';
import { aiNode, openAiModel, ourNode, workflow } from '../../scripts/lib/workflows.mjs';
import { unique } from '../support/backends.mjs';
import { conversations, publishDesk } from '../support/desk.mjs';
import { calculate, CALCULATOR, lines, logOf, questions, useN8n } from '../support/n8n.mjs';

const n8n = useN8n();
const field = (name) => `={{ $json.${name} }}`;
const text = field('text');

const OPERATIONS = {
	list: { options: { state: "={{ $json.state ?? 'any' }}" } },
	get: {},
	search: { query: text, within: field('within') },
	append: { role: field('role'), author: 'Support', text },
	import: {},
	replaceReply: { text },
	undo: {},
	setSummary: { text },
	delete: {},
	pause: { duration: 60 },
	resume: {},
	getUser: {},
	setFact: { text },
	deleteFact: { factId: text },
	eraseUser: {},
	exportUser: {},
	repairAuthors: {},
	linkConversation: {},
	mergeUser: { fromUserKey: text },
};
const everyOperation = () =>
	Object.entries(OPERATIONS).map(([operation, rest]) =>
		conversations(operation, { operation, ...rest }),
	);

describe.each([
	['inProcess', 'windowBufferMemory', {}],
	['file', 'summaryBufferMemory', { storage: 'file' }],
	['postgres', 'postgresMemory', { tableName: unique() }],
	['redis', 'redisMemory', {}],
])('on the store %s', (store, type, parameters) => {
	test('every operation works', async () => {
		const namespace = unique();
		const options = { namespace, userKey: field('person'), facts: true };
		const variable = (operation) =>
			ourNode(
				`${operation} variable`,
				'memoryVariables',
				{
					store,
					operation,
					scope: 'user',
					key: field('person'),
					name: 'n',
					value: 'v',
					options: { namespace },
				},
				{ credentials: n8n.credentialsFor(store) },
			);
		const { run } = await publishDesk(n8n, n8n.memory(type, { ...parameters, options }), [
			...everyOperation(),
			variable('set'),
			variable('get'),
		]);
		const a = { user: 'a', person: 'p1' };
		const b = { user: 'b', person: 'p2' };
		const said = async (...items) =>
			(await run('get', ...items)).map(({ messages }) => messages.map((message) => message.text));

		await run('Agent', { ...a, text: 'Where is order 4711?' });
		await run('replaceReply', { ...a, text: 'On its way' });
		await run(
			'append',
			{ ...a, role: 'note', text: 'VIP' },
			{ ...b, role: 'operator', text: 'Hello' },
		);
		expect(await said(a, b, { user: 'nobody' })).toEqual([
			['Where is order 4711?', 'On its way', 'VIP'],
			['Hello'],
			[],
		]);
		await run('pause', b);
		expect(await run('list', { state: 'paused' })).toEqual([
			{
				key: 'b',
				userKey: null,
				lastAt: expect.any(String),
				lastMessage: 'Hello',
				startedAt: expect.any(String),
				turns: expect.any(Number),
				handedOff: true,
				failed: false,
				pausedUntil: expect.any(String),
				waitingSince: null,
				...{ name: null, tags: [], status: null, assignee: null },
			},
		]);
		await run('resume', b);
		expect((await run('list', {})).map(({ pausedUntil }) => pausedUntil)).toEqual([null, null]);
		const searches = [
			{ user: 'a', within: 'conversation' },
			{ person: 'p1', within: 'user' },
			{ within: 'all' },
		];
		const found = await run('search', ...searches.map((item) => ({ ...item, text: '4711' })));
		expect(found.filter(({ role }) => role === 'user').map(({ key }) => key)).toEqual([
			'a',
			'a',
			'a',
		]);

		const [exported] = await run('get', a);
		const messages = exported.messages.slice(0, 2);
		await run('import', { user: 'copy', messages });
		await run('setSummary', { user: 'copy', text: 'So far' });
		expect(await run('get', { user: 'copy' })).toEqual([
			{ key: 'copy', summary: 'So far', messages, existed: true },
		]);
		expect(await run('undo', { user: 'copy' })).toMatchObject([{ turns: 1, messages: 2 }]);
		expect(await run('delete', b)).toMatchObject([{ conversations: 1, messages: 1 }]);

		await run('setFact', { person: 'p1', text: 'Likes tea' }, { person: 'p1', text: 'Likes rain' });
		await run('deleteFact', { person: 'p1', text: 'Likes rain' });
		expect(await run('getUser', { person: 'p1' })).toMatchObject([
			{ facts: [{ text: 'Likes tea' }], conversations: ['a'] },
		]);
		await run('Agent', { user: 'new', person: 'p1', text: 'q' });
		expect(questions(n8n.asked().at(-1))[0]).toContain('Likes tea');
		await run('set variable', a);
		expect(await run('repairAuthors', a)).toEqual([
			{ key: 'a', userKeys: ['p1'], shared: false, existed: true },
		]);
		expect(await run('exportUser', { person: 'p1' })).toMatchObject([
			{
				userKey: 'p1',
				facts: [{ text: 'Likes tea' }],
				variables: [{ name: 'n', value: 'v' }],
				conversations: [
					{ key: 'new' },
					{ key: 'a', messages: { length: 3 } },
					{ key: 'copy', messages: [], summary: 'So far' },
				],
			},
		]);
		expect(await run('eraseUser', { person: 'p1' })).toEqual([
			{
				userKey: 'p1',
				conversations: 2,
				messages: 5,
				facts: 1,
				variables: 1,
				existed: true,
				executionIds: expect.arrayContaining([expect.stringMatching(/^\d+$/)]),
			},
		]);
		expect(await said(a)).toEqual([[]]);
		expect((await run('get variable', a))[0].found).toBe(false);

		await run('Agent', { user: 'visit', text: 'hello' });
		expect(await run('linkConversation', { user: 'visit', person: 'old' })).toEqual([
			{
				key: 'visit',
				userKey: 'old',
				messages: 2,
				variables: 0,
				existed: true,
				userExisted: false,
			},
		]);
		await run('set variable', { person: 'old' });
		expect(await run('mergeUser', { person: 'p3', text: 'old' })).toEqual([
			{
				userKey: 'p3',
				fromUserKey: 'old',
				conversations: 1,
				facts: 0,
				variables: 1,
				fromExisted: true,
				existed: false,
				nearMatch: null,
			},
		]);
		const both = [{ person: 'old' }, { person: 'p3' }];
		expect(await run('getUser', ...both)).toMatchObject(
			Array(2).fill({ userKey: 'p3', conversations: ['visit'] }),
		);
		expect(await run('get variable', ...both)).toMatchObject(Array(2).fill({ found: true }));
		await expect(run('mergeUser', { person: 'p3', text: 'guest' })).rejects.toThrow('names nobody');
	});
});

test("Replace Reply changes its own execution's reply, though another turn has landed", async () => {
	const memory = n8n.memory('postgresMemory', { sessionKey: "={{ $('Source').item.json.user }}" });
	const guard = aiNode('Guard', 'chainLlm', 1.7, {
		promptType: 'define',
		text: '=check {{ $json.output }}',
	});
	const more = [
		guard,
		conversations('Replace', { operation: 'replaceReply', text: '=safe {{ $json.text }}' }),
	];
	const links = [
		['Agent', 'Guard'],
		['Guard', 'Replace'],
		['Model', 'Guard', 'ai_languageModel'],
	];
	const { run } = await publishDesk(n8n, memory, [conversations('get', { operation: 'get' })], {
		more,
		links,
	});
	const user = unique();
	n8n.model.reply = async (request) => {
		if (request.messages.at(-1).text === 'check Re: one') await run('Agent', { user, text: 'two' });
		return scriptedReply(request);
	};
	await run('Agent', { user, text: 'one' });
	expect((await run('get', { user }))[0].messages.map((message) => message.text)).toEqual([
		'one',
		'safe Re: check Re: one',
		'two',
		'safe Re: check Re: two',
	]);
});

test('it keeps paired items, honours Continue On Fail, and names what is missing', async () => {
	const nodes = [
		conversations('append', { operation: 'append', text }, { onError: 'continueRegularOutput' }),
		conversations('erase', { operation: 'eraseUser' }),
		conversations('list', { options: { userKey: field('person') } }),
	];
	const { run, execution } = await publishDesk(n8n, n8n.memory('windowBufferMemory'), nodes);
	expect(
		await run('append', { text: 'no key' }, { user: 'a', text: ' ' }, { user: 'a', text: 'ok' }),
	).toMatchObject([
		{ error: expect.stringContaining('Session Key') },
		{ error: expect.stringContaining('Text is empty') },
		{ key: 'a', role: 'operator' },
	]);
	expect(
		(await execution()).runData.append[0].data.main[0].map(({ pairedItem }) => pairedItem.item),
	).toEqual([0, 1, 2]);
	await expect(run('erase', { user: 'a' })).rejects.toThrow('has no User Key');
	await expect(run('list', { user: 'a' })).rejects.toThrow(
		'User Key {{ $json.person }} gave nothing',
	);

	const foreign = await n8n.flow(conversations('List', {}), [
		[aiNode('Simple', 'memoryBufferWindow', 1.3, BY_USER), 'ai_memory'],
	]);
	expect(await foreign.fail({ user: 'a' })).toContain('not one of this package');
});

test("an operator is a reply in the chat window, a note is not there, and n8n's own node reads both", async () => {
	const tableName = unique();
	const user = unique();
	const webhookId = randomUUID();
	const { run } = await publishDesk(
		n8n,
		n8n.memory('postgresMemory', { tableName }),
		everyOperation().slice(3, 4),
	);
	await run(
		'append',
		...['user', 'operator', 'note'].map((role) => ({ user, role, text: `from ${role}` })),
	);

	const trigger = aiNode(
		'Chat',
		'chatTrigger',
		1.3,
		{ public: true, options: { loadPreviousSession: 'memory' } },
		{ webhookId },
	);
	const memory = n8n.memory('postgresMemory', {
		tableName,
		sessionIdType: 'fromInput',
		options: { namespace: '' },
	});
	const nodes = [trigger, agentNode(), memory, openAiModel('Model', n8n.openAi)];
	await n8n.api.publish(
		workflow('Chat', nodes, [
			['Chat', 'Agent'],
			['Model', 'Agent', 'ai_languageModel'],
			['Memory', 'Agent', 'ai_memory'],
			['Memory', 'Chat', 'ai_memory'],
		]),
	);
	const { data } = JSON.parse(
		(await n8n.api.webhook(`${webhookId}/chat`, { sessionId: user, action: 'loadPreviousSession' }))
			.text,
	);
	expect(data.map(({ id, kwargs }) => `${id.at(-1)} ${kwargs.content}`)).toEqual([
		'HumanMessage from user',
		'AIMessage from operator',
	]);

	const theirs = aiNode(
		'Memory',
		'memoryPostgresChat',
		1.4,
		{ ...BY_USER, tableName },
		{ credentials: n8n.credentialsFor('postgres') },
	);
	expect(lines(await (await n8n.bot(theirs)).say(user, 'q'))).toEqual([
		'user: from user',
		'assistant: from operator',
		'user: [System note]\n\nfrom note',
		'user: q',
	]);
});

test("Import takes a Simple Memory's chat from Chat Memory Manager, in both forms", async () => {
	const simple = aiNode('Simple', 'memoryBufferWindow', 1.3, BY_USER);
	const manager = (name, simplifyOutput) => aiNode(name, 'memoryManager', 1.1, { simplifyOutput });
	const old = await publishDesk(
		n8n,
		simple,
		[manager('simplified', true), manager('whole', false)],
		{
			more: [CALCULATOR[0]],
			links: [['Calculator', 'Agent', 'ai_tool']],
		},
	);
	for (const text of ['hello', calculate('6*7'), 'bye'])
		await old.run('Agent', { user: 'a', text });

	const { run } = await publishDesk(n8n, n8n.memory('windowBufferMemory'), [
		conversations('import', { operation: 'import' }),
		conversations('get', { operation: 'get', options: { includeTools: true } }),
	]);
	const moved = {};
	for (const form of ['simplified', 'whole']) {
		const [output] = await old.run(form, { user: 'a' });
		await run('import', { ...output, user: form });
		moved[form] = (await run('get', { user: form }))[0].messages;
		expect(
			lines(await run('Agent', { user: form, text: 'q' }).then(() => n8n.asked().at(-1))),
		).toEqual([
			'user: hello',
			'assistant: Re: hello',
			`user: ${calculate('6*7')}`,
			'assistant: ',
			expect.stringMatching(/^tool: .*42/),
			expect.stringMatching(/^assistant: Result: .*42/),
			'user: bye',
			'assistant: Re: bye',
			'user: q',
		]);
	}
	expect(moved.whole[3].toolCalls).toMatchObject([{ name: 'Calculator', args: { input: '6*7' } }]);
});

test("Import refuses Get's newest page of a longer chat", async () => {
	const { run } = await publishDesk(n8n, n8n.memory('windowBufferMemory'), [
		conversations('import', { operation: 'import', messages: '={{ $json }}' }),
		conversations('get', { operation: 'get' }),
	]);
	await run('import', { user: 'a', messages: Array(51).fill({ Role: 'User', Message: 'hi' }) });
	const [page] = await run('get', { user: 'a' });
	await expect(run('import', { ...page, user: 'b' })).rejects.toThrow('only the newest page');
});

test("List by date leaves out what n8n's own node wrote, and says so", async () => {
	const tableName = unique();
	const credentials = n8n.credentialsFor('postgres');
	const theirs = aiNode(
		'Memory',
		'memoryPostgresChat',
		1.4,
		{ ...BY_USER, tableName },
		{ credentials },
	);
	await (await n8n.bot(theirs)).say('a', 'a minute ago');
	const options = { activeBefore: '={{ $now.minus({ days: 90 }).toISO() }}' };
	const { run, execution } = await publishDesk(n8n, n8n.memory('postgresMemory', { tableName }), [
		conversations('list', { options }),
	]);
	expect(await run('list', { user: 'a' })).toEqual([]);
	expect((await execution()).runData.list[0].hints[0].message).toContain('Left out 1 undated');
});

test('facts share the model with a summary, show in the log, and stay out of the stream', async () => {
	const options = { userKey: field('person'), facts: true };
	const bot = await n8n.bot(
		n8n.memory('redisMemory', { strategy: 'summary', maxTokenLimit: 450, options }),
		{ responseMode: 'streaming' },
	);
	const user = unique();
	const person = unique();
	const logs = [];
	const streams = [];
	await expect
		.poll(async () => {
			const stream = await bot.run({
				user,
				person,
				text: `I am allergic to nuts.${' word'.repeat(60)}`,
			});
			streams.push(stream);
			logs.push(...logOf(await bot.execution()));
			return [
				logs.find(({ action }) => action === 'learnFacts')?.learned,
				logs.findLast(({ facts }) => facts)?.facts,
			];
		})
		.toEqual([['Is allergic to nuts'], ['Is allergic to nuts']]);
	expect(streams.join()).not.toMatch(/Is allergic|SUMMARY/);
	expect(questions(n8n.asked().at(-1)).slice(0, 2)).toEqual([
		expect.stringContaining('[Facts about'),
		expect.stringContaining('SUMMARY'),
	]);
});

test('an oversized parameter is refused by its name, and changes nothing', async () => {
	const large = (megabytes) => `={{ 'a b '.repeat(${megabytes} * 262144 + 1) }}`;
	const cases = [
		['setFact', { text: large(1) }, 'Text is over the limit of 1 MB'],
		['setSummary', { text: large(1) }, 'Text is over the limit of 1 MB'],
		['deleteFact', { factId: large(1) }, 'Fact ID is over the limit of 1 MB'],
		['search', { query: large(1) }, 'Query is over the limit of 1 MB'],
		['append', { text: large(10) }, 'Text is over the limit of 10 MB'],
		['list', { options: { userKey: large(1) } }, 'text over the limit of 1 MB'],
	];
	const { run } = await publishDesk(
		n8n,
		n8n.memory('windowBufferMemory', { options: { userKey: field('user') } }),
		[...cases, ['get']].map(([operation, rest]) =>
			conversations(operation, { operation, ...rest }),
		),
	);
	for (const [operation, , message] of cases)
		await expect(run(operation, { user: 'a' })).rejects.toThrow(message);
	expect(await run('get', { user: 'a' })).toMatchObject([{ messages: [], summary: null }]);
});
