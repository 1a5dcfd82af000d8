// Whose variables they are: a guest's are nobody's, and a user's go where the user goes.
import { expect, test } from 'vitest';

import { ourNode } from '../../scripts/lib/workflows.mjs';
import { unique } from '../support/backends.mjs';
import { conversations, publishDesk } from '../support/desk.mjs';
import { useN8n } from '../support/n8n.mjs';

const n8n = useN8n();
const PERSON = '={{ $json.person }}';

function variables(name, store, operation, parameters) {
	const fields = { scope: 'user', key: PERSON, name: 'address', value: '={{ $json.value }}' };
	const credentials = n8n.credentialsFor(store);
	return ourNode(
		name,
		'memoryVariables',
		{ store, operation, ...fields, ...parameters },
		{ credentials },
	);
}

test.each(['inProcess', 'file', 'postgres', 'redis'])(
	'on %s, visitors whose key names nobody share no variables',
	async (store) => {
		const key = '=web_{{ $json.person }}';
		const { run, execution } = await publishDesk(n8n, n8n.memory('windowBufferMemory'), [
			variables('Set', store, 'set'),
			variables('Get', store, 'get'),
			variables('Set with prefix', store, 'set', { key }),
			variables('List with prefix', store, 'getAll', { key }),
		]);
		const known = unique();
		const items = ['guest', 'Anonymous User', known].map((person) => ({
			person,
			value: 'Elm Road',
		}));
		const set = await run('Set', ...items);
		const { hints } = (await execution()).runData.Set[0];
		expect((await run('Get', ...items)).map(({ value }) => value)).toEqual([
			null,
			null,
			'Elm Road',
		]);
		expect(set.map(({ found }) => found)).toEqual([false, false, true]);
		expect(hints[0].message).toContain('"guest", which names nobody');

		await run('Set with prefix', ...items);
		const listed = await run('List with prefix', ...items);
		expect(listed.map((item) => item.variables)).toEqual([{}, {}, { address: 'Elm Road' }]);
	},
);

test.each([
	['file', 'inProcess'],
	['memory', 'file'],
])('a memory with the storage %s reaches the variables in %s', async (storage, store) => {
	const memory = n8n.memory('windowBufferMemory', { storage, options: { userKey: PERSON } });
	const { run } = await publishDesk(n8n, memory, [
		variables('Set', store, 'set'),
		variables('Get', store, 'get'),
		variables('Set in chat', store, 'set', { scope: 'conversation' }),
		variables('Get in chat', store, 'get', { scope: 'conversation' }),
		...['linkConversation', 'mergeUser', 'exportUser', 'eraseUser', 'delete'].map((operation) =>
			conversations(operation, { operation, fromUserKey: 'ann' }),
		),
	]);
	const addressOf = async (person, node = 'Get') => (await run(node, { person }))[0].value;

	await run('Set', { person: 'visit', value: 'Elm Road' });
	await run('linkConversation', { user: 'visit', person: 'ann' });
	expect(await addressOf('ann')).toBe('Elm Road');

	await run('mergeUser', { person: 'anna' });
	expect(await addressOf('anna')).toBe('Elm Road');

	const [exported] = await run('exportUser', { person: 'anna' });
	expect(exported.variables).toMatchObject([{ scope: 'user', name: 'address', value: 'Elm Road' }]);

	await run('eraseUser', { person: 'anna' });
	expect(await addressOf('anna')).toBeNull();

	await run('Set in chat', { person: 'chat', value: 'Oak Lane' });
	expect(await addressOf('chat', 'Get in chat')).toBe('Oak Lane');
	await run('delete', { user: 'chat', person: 'bob' });
	expect(await addressOf('chat', 'Get in chat')).toBeNull();
});
