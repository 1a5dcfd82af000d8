import { describe, expect, inject, test } from 'vitest';

import { agentNode } from '../../scripts/lib/bot.mjs';
import { baseNode, ourNode, webhookNode, workflow } from '../../scripts/lib/workflows.mjs';
import { unique } from '../support/backends.mjs';
import { calculate, CALCULATOR, useN8n } from '../support/n8n.mjs';

const n8n = useN8n();
const FROM_ITEM = {
	name: '={{ $json.name }}',
	valueType: '={{ $json.type }}',
	value: '={{ $json.value }}',
	ttl: '={{ $json.ttl ?? 0 }}',
};

function variables(name, parameters, rest) {
	const { store = 'postgres', tool } = parameters;
	const credentials = store.endsWith('Url') ? undefined : n8n.credentialsFor(store);
	return ourNode(
		name,
		`memoryVariables${tool ? 'Tool' : ''}`,
		{ store, scope: 'user', key: '={{ $json.user }}', ...parameters },
		{ credentials, ...rest },
	);
}

/** Runs nodes one after another, and gives each one's output items. */
async function chain(nodes, body) {
	const path = unique();
	const all = [webhookNode(path), ...nodes];
	const id = await n8n.api.publish(
		workflow(
			'Chain',
			all,
			nodes.map(({ name }, n) => [all[n].name, name]),
		),
	);
	await n8n.api.webhook(path, body);
	const { runData, error } = await n8n.api.lastExecution(id);
	expect(error).toBeUndefined();
	return Object.fromEntries(nodes.map(({ name }) => [name, runData[name][0].data.main[0]]));
}

const jsonOf = (items) => items.map(({ json }) => json);

test.each(['inProcess', 'postgres', 'postgresUrl', 'redis', 'redisUrl'])(
	'every operation on %s',
	async (store) => {
		const { host, port, password } = inject(store.startsWith('redis') ? 'redis' : 'postgres');
		const type = { postgresUrl: 'sessionMemoryPostgresApi', redisUrl: 'sessionMemoryRedisApi' }[
			store
		];
		const url = `${store.replace('Url', '')}://:${encodeURIComponent(password)}@${host}:${port}`;
		const rest = type && { credentials: await n8n.api.credential(type, { url }) };
		const step = (name, operation, parameters) =>
			variables(
				name,
				{ store, operation, key: "={{ $('Webhook').first().json.body.user }}", ...parameters },
				rest,
			);
		const more = [
			{ name: 'flag', valueType: 'boolean', value: 'false' },
			{ name: '__proto__', valueType: 'string', value: '007' },
			{ name: 'cart', valueType: 'json', value: '={{ { items: [1] } }}' },
			{ name: 'doc', valueType: 'file', value: '' },
		];
		const out = await chain(
			[
				baseNode('File', 'convertToFile', 1.1, {
					operation: 'toText',
					sourceProperty: 'body.text',
					options: { fileName: 'año.txt' },
				}),
				step('Set', 'set', {
					name: 'n',
					valueType: 'number',
					value: '0.1',
					moreVariables: { values: more },
				}),
				step('Add', 'increment', { name: 'n', amount: 0.2 }),
				step('Cart', 'get', { name: 'cart' }),
				step('Proto', 'get', { name: '__proto__' }),
				step('Doc', 'get', { name: 'doc' }),
				baseNode('Text', 'extractFromFile', 1, { operation: 'text', options: {} }),
				step('Other scope', 'getAll', { scope: 'conversation' }),
				step('Other bot', 'getAll', { options: { namespace: 'other' } }),
				step('Delete', 'delete', { name: 'cart' }),
				step('All', 'getAll'),
				step('Clear', 'clear'),
				step('Missing', 'get', { name: 'doc', options: { defaultValue: '={{ 0 }}' } }),
			],
			{ user: unique(), text: 'dirección' },
		);
		const json = Object.fromEntries(Object.entries(out).map(([name, [item]]) => [name, item.json]));
		expect(json.Add).toEqual({ name: 'n', value: 0.3, found: true, expiresAt: null });
		expect(json.Cart.value).toEqual({ items: [1] });
		expect(Math.round((Date.parse(json.Cart.expiresAt) - Date.now()) / 3_600_000)).toBe(24);
		expect(json.Proto.value).toBe('007');
		expect(json.Text.data).toBe('dirección');
		expect(out.Doc[0].binary.data.fileName).toBe('año.txt');
		expect(out.Doc[0].binary.data.mimeType).toBe('text/plain');
		expect(json['Other scope']).toEqual({ variables: {} });
		expect(json['Other bot']).toEqual({ variables: {} });
		expect(json.Delete).toEqual({ name: 'cart', found: true });
		expect(Object.entries(json.All.variables)).toEqual([
			['__proto__', '007'],
			['doc', { fileName: 'año.txt', mimeType: 'text/plain', size: 10 }],
			['flag', false],
			['n', 0.3],
		]);
		expect(json.Missing).toEqual({ name: 'doc', value: 0, found: false, expiresAt: null });
	},
);

test('each item has its own key and pairing, and a bad one fails alone', async () => {
	const a = unique();
	const b = unique();
	const item = (user, value, more) => ({ user, name: 'n', type: 'number', value, ...more });
	const items = [
		item(a, 0),
		item(b, '1,234'),
		item(undefined, 1),
		item(b, '{}', { type: 'json', ttl: 101 }),
		item(b, 2),
	];
	const out = await chain(
		[
			baseNode('Items', 'splitOut', 1, { fieldToSplitOut: 'body' }),
			variables(
				'Set',
				{ ...FROM_ITEM, options: { includeInputFields: true, maxJsonTTL: 100 } },
				{ onError: 'continueRegularOutput' },
			),
			variables('Get', {
				operation: 'get',
				name: 'n',
				key: `={{ $('Items').item.json.user ?? '${a}' }}`,
			}),
		],
		items,
	);
	expect(jsonOf(out.Set).map(({ user, error }) => user ?? error)).toEqual([
		a,
		expect.stringContaining('not a number'),
		expect.stringContaining('gave nothing'),
		expect.stringContaining('Data Table'),
		b,
	]);
	expect(jsonOf(out.Get).map(({ value }) => value)).toEqual([0, 2, 0, 2, 2]);
});

describe.each([2.2, 3.1])('as a tool of Agent %s', (version) => {
	const remember = (value, more = '') => `use Remember {"fact":"${value}"${more}}`;
	const botWith = (key, route) => {
		const tool = variables('Remember', {
			tool: true,
			key,
			name: 'fact',
			value: "={{ $fromAI('fact') }}",
		});
		return n8n.bot(undefined, {
			agent: agentNode(version),
			subNodes: [[tool, 'ai_tool'], CALCULATOR],
			route,
		});
	};
	const factsOf = async (...users) => {
		const flow = await n8n.flow(variables('Get', { operation: 'get', name: 'fact' }));
		return (await flow.run(...users.map((user) => ({ user })))).map(({ value }) => value);
	};
	const LINEAGE = "={{ $('Source').item.json.user }}";

	test.each(['switch', 'loop'])(
		'it writes for the right user in a later round (%s)',
		async (route) => {
			const a = unique();
			const b = unique();
			const bot = await botWith(LINEAGE, route);
			await bot.run(
				...[a, b].map((user, n) => ({
					user,
					route: n,
					text: `${calculate('1+1')}; ${remember(user)}`,
				})),
			);
			expect(await factsOf(a, b)).toEqual([route === 'loop' ? a : null, b]);
		},
	);

	test('two users in one run are never mixed', async () => {
		const a = unique();
		const b = unique();
		await (await botWith(LINEAGE)).post(...[a, b].map((user) => ({ user, text: remember(user) })));
		expect(await factsOf(a, b)).toEqual(version === 3.1 ? [a, b] : [null, null]);
	});

	test.each([
		"={{ $fromAI('user') }}",
		"=u{{ $fromAi('user').slice(1) }}",
		'={{ $parameter.value }}',
		'={{ $json.user }}',
	])('the model cannot choose the user through %s', async (key) => {
		const victim = unique('u');
		const user = unique();
		const bot = await botWith(key);
		await bot.post({ user, text: remember(victim, `,"user":"${victim}"`) });
		// Agent 2 keeps the model's arguments out of $json.
		const refused = version === 3.1 || !key.includes('$json');
		expect((await bot.execution()).text.includes('the model supplied')).toBe(refused);
		expect(await factsOf(victim, user)).toEqual([null, refused ? null : victim]);
	});
});

test('a key with a stray brace still works, and warns', async () => {
	const parameters = { store: 'inProcess', key: '={{ $json.user }}}}', name: 'a', value: 'b' };
	const flow = await n8n.flow(variables('Set', parameters));
	expect(await flow.run({ user: 'ann' })).toMatchObject([{ value: 'b' }]);
	expect((await flow.execution()).runData.Set[0].hints).toMatchObject([
		{ message: expect.stringContaining('has a stray "}"') },
	]);
});
