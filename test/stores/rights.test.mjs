// Users set up from the manual, and from that of the first release, which is frozen as a fixture.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { describe, expect, inject, test } from 'vitest';

import { ROOT } from '../../scripts/lib/processes.mjs';
import { sql } from '../../scripts/lib/servers.mjs';
import { openPostgres, openRedis } from '../../scripts/lib/stores.mjs';
import { closing, unique } from '../support/backends.mjs';
import { append, commit, document, textOf, transcript } from '../support/entries.mjs';
import { exercise } from '../support/exercise.mjs';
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
		"with 0.1.0's grants is told what to run when the new tables %s, and loses nothing",
		async (_case, exist) => {
			const { admin, stores, openAsAdmin } = await setUp(released);
			await sql(
				admin,
				`INSERT INTO n8n_chat_histories (session_id, message) VALUES ('old', '{"content":"kept"}');
				INSERT INTO n8n_chat_histories_sm_state (session_id, summary) VALUES ('old', '{"id":"1","text":"gist"}')`,
			);
			if (exist) await openAsAdmin().chats.session('key').read({});
			const session = stores.chats.session('old');
			const { fix } = await refusalOf(transcript(session));
			expect((await refusalOf(commit(session, { erase: true }))).fix).toBe(fix);
			expect((await refusalOf(stores.chats.shelf('key').read({}))).fix).toBe(fix);

			await sql(admin, fix.slice(fix.indexOf('\n')));
			expect(await transcript(session)).toEqual(['kept']);
			expect(await textOf(session, 'summary')).toBe('gist');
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
		const prefix = `chat:${user}:`;
		const asAdmin = closing(openRedis({ ...inject('redis'), database: 2 }, prefix));
		return { stores: open(prefix, 2), asAdmin };
	}

	test('works on the rules in the manual', async () => {
		await exercise((await setUp(/ACL SETUSER[^`]*/.exec(manual)[0])).stores, 'key');
	});

	test("works on 0.2.0's rules, which lack LSET", async () => {
		const rules = /ACL SETUSER[^`]*/.exec(manual)[0].replace('+lset', '');
		await exercise((await setUp(rules)).stores, 'key');
	});

	test("with 0.1.0's rules is told what to run, and loses nothing", async () => {
		const { stores, asAdmin } = await setUp(read('test/fixtures/released-rights/redis.txt'));
		await append(asAdmin.chats.session('old'), ['kept'], { put: { x: document('x') } });
		const session = stores.chats.session('old');
		const { fix } = await refusalOf(transcript(session));
		expect((await refusalOf(commit(session, { erase: true }))).fix).toBe(fix);
		expect((await refusalOf(stores.chats.directory('all').page({ limit: 1 }))).fix).toBe(fix);

		await redisCommand(inject('redis'), ...fix.split('\n')[1].split(' '));
		expect(await transcript(session)).toEqual(['kept']);
		await exercise(stores, 'key');
	});
});
