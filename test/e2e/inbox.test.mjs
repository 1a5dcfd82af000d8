// The Memory Inbox's requests and guards, and the operations that owners build their own with.
import { describe, expect, test } from 'vitest';

import { unique } from '../support/backends.mjs';
import { conversations, publishDesk } from '../support/desk.mjs';
import { basic, inboxClient, publishInbox } from '../support/inbox.mjs';
import { useN8n } from '../support/n8n.mjs';
import { STAFF } from '../support/outside.mjs';

const n8n = useN8n();

test.each([
	['in process', 'windowBufferMemory', { storage: 'inProcess' }],
	['in a file', 'windowBufferMemory', { storage: 'file' }],
	['on Redis', 'redisMemory', {}],
])('a hand-off and a reply %s, where looking makes no execution', async (_where, type, memory) => {
	const { id, url, write, outside } = await publishInbox(n8n, { type, memory });
	await write('a', 'Can I talk to a person?', { customer: 'c1', name: 'Acme' });
	const inbox = await inboxClient(url);
	expect((await inbox.ask('waiting')).conversations).toMatchObject([{ key: 'a', name: 'Acme' }]);
	await inbox.ask('note', {
		key: 'a',
		text: 'A regular',
		author: 'Support',
		id: crypto.randomUUID(),
	});
	await expect(inbox.ask('conversation', { key: 'none' })).rejects.toThrow('is not there');
	expect(await n8n.api.executions(id)).toHaveLength(1);

	const twice = [1, 2].map(() => inbox.reply('a', 'Here I am', 'one ID'));
	expect(await Promise.all(twice)).toEqual(['sent', 'sent']);
	expect(outside.sent.slice(1)).toEqual([{ to: 'a', text: 'Here I am' }]);
	expect((await inbox.texts('a')).slice(-2)).toEqual(['A regular', 'Here I am']);
	expect((await inbox.ask('waiting')).conversations).toEqual([]);
	expect((await n8n.api.lastExecution(id)).text).not.toMatch(/wörd|authorization/i);
});

describe('the guards', () => {
	test('give nothing without the password, and nothing for the password alone', async () => {
		const { id, url, write } = await publishInbox(n8n);
		await write('a', 'my secret');
		const inbox = await inboxClient(url);
		const tries = [{}, basic({ ...STAFF, password: 'pass' }), basic({ ...STAFF, user: 'other' })];
		for (const headers of tries) {
			const response = await fetch(url, { headers });
			expect(response.status).toBe(401);
			expect(await response.text()).toEqual(expect.stringMatching(/^Reload/));
		}
		const others = (await inboxClient((await publishInbox(n8n)).url)).token;
		const prolonged = inbox.token.replace(/^\d/, '9');
		for (const token of [undefined, '', others, prolonged, [inbox.token]]) {
			const response = await inbox.send({ action: 'erase', key: 'a', token }, basic(STAFF));
			expect(response.status).toBe(403);
		}
		await expect(inbox.ask('note', { key: 'a', text: 'x'.repeat(300_000) })).rejects.toThrow(
			'too large',
		);
		await expect(
			inbox.ask('setDetails', { key: 'a', details: { name: 'x'.repeat(300) } }),
		).rejects.toThrow('over the limit of 200');
		expect(await inbox.texts('a')).toContain('my secret');
		expect(await n8n.api.executions(id)).toHaveLength(1);

		const { headers } = await fetch(url, { headers: { ...basic(STAFF), origin: 'null' } });
		expect(Object.fromEntries(headers)).toMatchObject({
			'cache-control': 'no-store',
			'x-frame-options': 'DENY',
		});
		expect(headers.get('access-control-allow-origin')).toBe(null);
		const policy = headers.get('content-security-policy');
		expect(policy).toMatch(/^sandbox [^;]*; default-src 'none';.*frame-ancestors 'none'/);
		expect(policy).not.toMatch(/same-origin|unsafe/);
	});

	test('close an inbox whose credential has no password', async () => {
		const credentials = await n8n.api.credential('httpBasicAuth', { user: '', password: '' });
		const change = (_example, node) => Object.assign(node('Memory Inbox'), { credentials });
		const { url } = await publishInbox(n8n, { change });
		const response = await fetch(url, { headers: basic({ user: '', password: '' }) });
		expect(response.status).toBe(403);
		expect(await response.text()).toEqual(expect.stringContaining('closed'));
	});

	test('keep a read-only inbox from every change, and any inbox from other namespaces', async () => {
		const tableName = unique();
		const other = await publishInbox(n8n, { memory: { tableName, options: { namespace: 'b' } } });
		await other.write('a', 'theirs');
		const memory = { tableName, options: { namespace: '' } };
		const { url, write } = await publishInbox(n8n, { memory, options: { readOnly: true } });
		await write('a', 'ours', { customer: 'c1' });
		const inbox = await inboxClient(url);
		expect((await inbox.ask('list', { text: 'theirs' })).conversations).toEqual([]);
		await expect(inbox.texts('a__b')).rejects.toThrow('is not there');
		const given = { key: 'a', id: '1', text: 'x', author: 'x', userKey: 'c1', details: {} };
		const changing =
			'takeOver handBack reply dismiss note setDetails setFact deleteFact export erase';
		for (const action of changing.split(' '))
			await expect(inbox.ask(action, given), action).rejects.toThrow('read-only');
		await expect(inbox.ask('constructor')).rejects.toThrow('does not know');
		expect(await inbox.texts('a')).toEqual(['ours', 'Re: ours']);
	});
});

test('Conversations sets details, lists who waits, and takes idle chats', async () => {
	const options = { userName: '={{ $json.name }}' };
	const memory = n8n.memory('postgresMemory', { tableName: unique(), options });
	const details = { tags: '={{ $json.tags }}', status: 'open' };
	const desk = await publishDesk(n8n, memory, [
		conversations('details', { operation: 'setDetails', details }),
		conversations('pause', { operation: 'pause' }),
		conversations('waiting', { operation: 'list', options: { state: 'waiting', tags: 'VIP' } }),
		conversations('idle', { operation: 'takeIdle', idleFor: 1 }),
	]);
	expect(await desk.run('idle', {})).toEqual([]);
	for (const user of ['a', 'b', 'c'])
		await desk.run('Agent', { user, name: `Shop ${user}`, text: 'Hi' });
	await desk.run('details', { user: 'a', tags: ['vip', 'late'] }, { user: 'b', tags: 'late, new' });
	await desk.run('pause', { user: 'a' }, { user: 'b' });
	expect(await desk.run('waiting', {})).toMatchObject([
		{ key: 'a', name: 'Shop a', tags: ['vip', 'late'], status: 'open', assignee: null },
	]);
	await expect.poll(() => desk.run('idle', {})).toMatchObject([{ key: 'c', name: 'Shop c' }]);
	expect(await desk.run('idle', {})).toEqual([]);
});

test("an open inbox hears of a workflow's changes, and not of its reading", async () => {
	const { url, write, memory } = await publishInbox(n8n);
	await write('a', 'Hello', { customer: 'c1' });
	const inbox = await inboxClient(url);
	const steps = {
		setDetails: { details: { tags: 'vip' } },
		setSummary: { text: 'A greeting' },
		setFact: { text: 'Lives in Lyon' },
		replaceReply: { text: 'Hi' },
	};
	const desk = await publishDesk(n8n, memory, [
		conversations('get', { operation: 'get' }),
		...Object.entries(steps).map(([operation, more]) =>
			conversations(operation, { operation, ...more }),
		),
	]);
	const item = { body: { chat: 'a', customer: 'c1' } };
	const unchanged = await inbox.ask('changes');
	await desk.run('get', item);
	expect(await inbox.ask('changes')).toEqual(unchanged);
	for (const operation of Object.keys(steps)) {
		const before = await inbox.ask('changes');
		await desk.run(operation, item);
		expect(await inbox.ask('changes'), operation).not.toEqual(before);
	}
});
