// What replacing an entry must get right on one kind of server. The rest is in contract.test.mjs.
import { expect, inject, test } from 'vitest';

import { LAST_POSITION } from '#core/storage/contract';
import { closing, postgres, redis, unique } from '../support/backends.mjs';
import { append, commit, entriesOf, entry, numbered, transcript } from '../support/entries.mjs';
import { redisCommand } from '../support/hosting.mjs';

async function replaceAt(session, indexes) {
	const entries = await entriesOf(session);
	const replace = indexes.map((index) => ({ ...entry('new'), position: entries[index].position }));
	await commit(session, { dropFrom: LAST_POSITION, replace });
}

test("a replaced Postgres row keeps the owner's columns", async () => {
	const { chats, query, table } = closing(postgres());
	await query(`CREATE TABLE ${table} (
		id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, session_id text, message json,
		created_at timestamptz DEFAULT now(), ticket int GENERATED ALWAYS AS IDENTITY,
		content text GENERATED ALWAYS AS (message ->> 'content') STORED)`);
	const session = chats.session('key');
	await append(session, numbered(3));
	await query(`ALTER TABLE ${table} ADD "Staff Note" text; UPDATE ${table} SET "Staff Note" = id`);
	const rows = () =>
		query(`SELECT id, created_at, ticket, content, "Staff Note" FROM ${table} ORDER BY id`);
	const [first, second, third] = await rows();
	await replaceAt(session, [1]);
	expect(await rows()).toEqual([first, { ...second, content: 'new' }, third]);
});

test.each([[[0]], [[2499]], [[1500, 3, 2000]]])(
	'a Redis user without LSET replaces the entries %j',
	async (indexes) => {
		const user = unique('user');
		const rules = ['on', '>password', '~*', '+@all', '-lset'];
		await redisCommand(inject('redis'), 'acl', 'setuser', user, ...rules);
		const { chats } = closing(redis({ ...inject('redis'), user, password: 'password' }));
		const session = chats.session('key');
		await append(session, numbered(2500), { ttlSeconds: 100 });
		await replaceAt(session, indexes);
		const expected = numbered(2500).map((text, index) => (indexes.includes(index) ? 'new' : text));
		expect(await transcript(session)).toEqual(expected);
		expect((await session.read({})).expiresAt).toBeDefined();
	},
);
