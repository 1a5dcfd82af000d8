// Users set up from the manual, and from that of the first release, which is frozen as a fixture.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { describe, expect, inject, test } from 'vitest';

import { ROOT } from '../../scripts/lib/processes.mjs';
import { sql } from '../../scripts/lib/servers.mjs';
import { openPostgres, openRedis } from '../../scripts/lib/stores.mjs';
import { closing, unique } from '../support/backends.mjs';
import { commit, document, textOf, transcript } from '../support/entries.mjs';
import { exercise, exerciseReleased } from '../support/exercise.mjs';
import { redisCommand } from '../support/hosting.mjs';

const read = (path) => readFileSync(join(ROOT, path), 'utf8');
const manual = read('docs/production.md');
const refusalOf = (work) => work.then(expect.unreachable, (error) => error);

describe('a Postgres role without CREATE rights', () => {
	async function setUp(grants) {
		const config = inject('postgres');
		const admin = { ...config, database: unique('db') };
		const user = unique('role');
		await sql(config, `CREATE DATABASE ${admin.database}`);
		await sql(
			admin,
			`CREATE ROLE ${user} LOGIN PASSWORD '${config.password}'; REVOKE CREATE ON SCHEMA public FROM PUBLIC`,
		);
		const open = (as) =>
			closing(openPostgres(as, 'n8n_chat_histories', { variables: 'n8n_memory_variables' }));
		const stores = open({ ...admin, user });
		expect((await refusalOf(transcript(stores.chats.session('key')))).fix).toContain(
			'docs/production.md',
		);
		await sql(admin, grants.replaceAll('n8n_bot', user));
		return { admin, stores, openAsAdmin: () => open(admin) };
	}
	const released = read('test/fixtures/released-rights/postgres.sql');

	test('works on the SQL in the manual', async () => {
		const { stores } = await setUp(/without CREATE rights[^]*?```sql\n([^]*?)```/.exec(manual)[1]);
		await exercise(stores, 'key');
		expect(stores.chats.notice()).toBeUndefined();
	});

	test.each([
		['do not exist', false],
		['were made by another role', true],
	])(
		'keeps what it could do, and is told what to run when the new tables %s',
		async (_case, exist) => {
			const { admin, stores, openAsAdmin } = await setUp(released);
			if (exist) await openAsAdmin().chats.session('key').read({});
			await exerciseReleased(stores, 'key');

			const { chats } = stores;
			const put = { x: document('x', { expiresAt: Infinity }) };
			for (const holder of [chats.session('key'), chats.shelf('key')]) {
				const { missingRights } = await holder.read({ documents: ['x'] });
				expect([await textOf(holder, 'x'), await commit(holder, { remove: ['x'] })]).toEqual([
					undefined,
					true,
				]);
				expect((await refusalOf(commit(holder, { put }))).fix).toBe(missingRights.fix);
			}
			const { fix } = await refusalOf(chats.directory('all').page({ limit: 1 }));
			await sql(admin, fix.slice(fix.indexOf('\n')));
			await exercise(stores, 'key');
		},
	);
});

describe('a Redis ACL user', () => {
	async function setUp(command) {
		const user = unique('user');
		const grant = (rules) => redisCommand(inject('redis'), 'acl', 'setuser', user, ...rules);
		await grant(command.trim().split(/\s+/).slice(3));
		const open = (prefix, database) =>
			closing(openRedis({ ...inject('redis'), user, password: 'CHANGE_ME', database }, prefix));
		expect((await refusalOf(transcript(open('other:', 0).chats.session('key')))).fix).toContain(
			'ACL',
		);
		return { grant, stores: open(`chat:${user}:`, 2) };
	}

	test('works on the rules in the manual', async () => {
		await exercise((await setUp(/ACL SETUSER[^`]*/.exec(manual)[0])).stores, 'key');
	});

	test('keeps what it could do, and is told what to add for directories', async () => {
		const { grant, stores } = await setUp(read('test/fixtures/released-rights/redis.txt'));
		await exerciseReleased(stores, 'key');
		const { fix } = await refusalOf(stores.chats.directory('all').page({ limit: 1 }));
		await grant(fix.match(/\+\w+/g));
		await exercise(stores, 'key');
	});
});
