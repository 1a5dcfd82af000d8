import { connect, createServer } from 'node:net';
import { pipeline } from 'node:stream';

import pg from 'pg';
import { beforeEach, describe, expect, inject, test } from 'vitest';

import { openMemory } from '../../scripts/lib/memory.mjs';
import { listen } from '../../scripts/lib/processes.mjs';
import { sql } from '../../scripts/lib/servers.mjs';
import { openPostgres } from '../../scripts/lib/stores.mjs';
import { ai, fill, human } from '../../scripts/lib/turns.mjs';
import { closing, postgres, unique } from '../support/backends.mjs';
import {
	append,
	appending,
	commit,
	document,
	numbered,
	range,
	textOf,
	transcript,
} from '../support/entries.mjs';
import { exercise } from '../support/exercise.mjs';
import { startPgBouncer } from '../support/hosting.mjs';
import { variablesIn } from '../support/variables.mjs';

const config = inject('postgres');
let store, session, table, query;

beforeEach(() => {
	store = closing(postgres());
	({ table, query } = store);
	session = store.chats.session('key');
});

const adopt = (key = 'varchar(255)', extra = '') =>
	query(
		`CREATE TABLE ${table} (id serial PRIMARY KEY, session_id ${key} NOT NULL, message jsonb NOT NULL ${extra})`,
	);
const insert = (key, ...messages) =>
	query(`INSERT INTO ${table} (session_id, message) SELECT '${key}', jsonb_array_elements($1)`, [
		JSON.stringify(messages),
	]);
const indexes = async () =>
	(
		await query(
			'SELECT indisvalid FROM pg_index WHERE indrelid = $1::regclass AND NOT indisprimary',
			[table],
		)
	).map((row) => row.indisvalid);
const workers = (count, through = config) =>
	Array.from({ length: count }, () => closing(openPostgres(through, table)).chats.session('key'));

/** Runs a statement in a transaction that stays open. Gives the function that commits it. */
async function hold(statement) {
	const holder = new pg.Client(config);
	await holder.connect();
	await holder.query(`BEGIN; ${statement}`);
	return () => holder.query('COMMIT').then(() => holder.end());
}

const openWriter = () => hold(`INSERT INTO ${table} (session_id, message) VALUES ('other', '{}')`);

test('workers that start together make one table, with its index', async () => {
	await Promise.all(workers(8).map((worker) => append(worker, ['q', 'a'])));
	const [row] = await query(`TABLE ${table}`);
	expect(Object.keys(row)).toEqual(['id', 'session_id', 'message', 'created_at']);
	expect(await indexes()).toEqual([true]);
	expect(await transcript(session)).toHaveLength(16);
});

describe.each(['directly', 'through PgBouncer'])('an adopted table, %s,', (route) => {
	test('gets one index, while replies and writers go on', async () => {
		const through = route === 'directly' ? config : closing(await startPgBouncer(config)).config;
		await adopt();
		// An open transaction keeps the build from finishing.
		const release = await openWriter();
		await Promise.all(workers(4, through).map((worker) => append(worker, ['q', 'a'])));
		await expect.poll(indexes).toEqual([false]);
		await insert('key', human('during'));
		expect(await transcript(workers(1, through)[0])).toHaveLength(9);
		await release();
		await expect.poll(indexes).toEqual([true]);
	});
});

test('every kind of statement works through PgBouncer', async () => {
	await exercise(closing(openPostgres(closing(await startPgBouncer(config)).config, table)), 'key');
});

test('an interrupted index build is recovered', async () => {
	await adopt();
	const release = await openWriter();
	await session.read({});
	await expect.poll(indexes).toEqual([false]);
	await query(
		"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE query LIKE 'CREATE INDEX%'",
	);
	await release();
	await expect.poll(() => session.read({}).then(indexes)).toEqual([true]);
});

/** A worker under a role of its own, and how many rows of a table such workers have read. */
async function countingReadsOf(counted) {
	await query(`CREATE ROLE ${table} LOGIN SUPERUSER PASSWORD '${config.password}'`);
	return {
		openWorker: () => openPostgres({ ...config, user: table }, table),
		async counts() {
			// A connection reports its counts when it ends.
			const open = 'SELECT FROM pg_stat_activity WHERE usename = $1';
			await expect.poll(() => query(open, [table])).toEqual([]);
			const [{ rows }] = await query(
				`SELECT (seq_tup_read + (SELECT sum(idx_tup_read) FROM pg_stat_user_indexes WHERE relname = $1))::int AS rows
				FROM pg_stat_user_tables WHERE relname = $1`,
				[counted],
			);
			return rows;
		},
	};
}

test('a page of a directory reads only its rows, also before there are statistics', async () => {
	const listings = `${table}_sm_listings`;
	const { openWorker, counts } = await countingReadsOf(listings);
	const first = openWorker();
	await first.chats.session('key').read({});
	await first.close();
	await query(`ALTER TABLE ${listings} SET (autovacuum_enabled = false);
		INSERT INTO ${listings} SELECT 's' || n, 'all', n FROM generate_series(1, 50000) n`);
	const before = await counts();
	const worker = openWorker();
	// A sweep reads the table too.
	worker.chats.stop();
	const directory = worker.chats.directory('all');
	const page = await directory.page({ limit: 51 });
	const next = await directory.page({ after: page.at(-1), since: 49_940, limit: 51 });
	expect(page[0].at).toBe(50_000);
	expect(next[0].at).toBe(49_949);
	expect(next.length).toBe(10);
	await worker.close();
	await expect.poll(async () => (await counts()) - before).toBeGreaterThanOrEqual(102);
	expect((await counts()) - before).toBeLessThan(200);
});

test("reads, turns and trims touch few rows of n8n's table, whatever the statistics say", async () => {
	await adopt();
	await query(`CREATE INDEX ON ${table} (session_id, id)`);
	const { openWorker, counts } = await countingReadsOf(table);
	const first = openWorker();
	await append(first.chats.session('key'), numbered(40_000));
	const covering = (next) => ({ summary: document('x', { covers: { next } }) });
	await commit(first.chats.session('key'), { put: covering(39_900n) });
	await query(
		`INSERT INTO ${table} (session_id, message) SELECT 'z' || n % 3, '{}' FROM generate_series(1, 100000) n; ANALYZE ${table}`,
	);
	await first.close();
	const before = await counts();
	const worker = openWorker();
	const busy = worker.chats.session('key');
	for (let n = 1n; n <= 10n; n++) {
		await busy.read({ entries: range({ end: 'newest', limit: 20 }), documents: ['summary'] });
		await append(busy, ['q', 'a']);
		await commit(busy, { dropBefore: n * 2n, put: covering(39_900n + n) });
	}
	expect(await textOf(busy, 'summary')).toBe('x');
	await worker.close();
	await expect.poll(async () => (await counts()) - before).toBeGreaterThanOrEqual(200);
	expect((await counts()) - before).toBeLessThan(2000);
});

test.each(['with', 'without'])(
	'batches touch few rows of a large table, %s statistics',
	async (kind) => {
		const { openWorker, counts } = await countingReadsOf(table);
		const first = openWorker();
		await first.chats.session('key').read({});
		await first.close();
		await query(`ALTER TABLE ${table} SET (autovacuum_enabled = false);
		INSERT INTO ${table} (session_id, message) SELECT 'm' || n % 5000, '{}' FROM generate_series(1, 50000) n;
		${kind === 'with' ? `ANALYZE ${table}` : ''}`);
		const before = await counts();
		const worker = openWorker();
		worker.chats.stop();
		const wanted = { entries: range({ end: 'newest', limit: 2 }), documents: ['summary'] };
		const reads = numbered(200).map((storedKey) => ({ storedKey, query: wanted }));
		// From the sixth time on, Postgres may use another plan.
		for (let n = 0; n < 7; n++) await worker.chats.readMany(reads);
		expect(await worker.chats.eraseMany(reads)).toEqual(Array(200).fill(10));
		await worker.close();
		await expect.poll(async () => (await counts()) - before).toBeGreaterThanOrEqual(4800);
		expect((await counts()) - before).toBeLessThan(8000);
	},
);

test.each([
	['text', 'k'.repeat(400)],
	['varchar(36)', 'short'],
	['uuid', '0a1b2c3d-0000-4000-8000-00000000abcd'],
	['bigint', '-42'],
])('a %s session column with extra columns keeps its sessions', async (type, key) => {
	await adopt(type, ", note text DEFAULT 'x', created_at timestamp DEFAULT '2024-05-06 12:00'");
	await insert(key, human('zebra'), ai('old'));
	await fill(store.chats, key, 6);
	const view = await openMemory(store.chats, key, { recall: true }).load('zebra');
	expect(view.map(({ content }) => content).join()).toMatch(/2024-05-06.*zebra/s);
	const other = store.chats.session(`${key}__Postgres_Memory_with_a_long_name`);
	if (type === 'bigint') return await expect(other.read({})).rejects.toThrow('does not fit');
	await append(other, ['other'], { ttlSeconds: 5 });
	expect(await transcript(other)).toEqual(['other']);
	await store.age(6);
	await store.sweep();
	expect(await query(`TABLE ${table}`)).toHaveLength(14);
});

test("rows that are no messages are skipped with a warning, and Python's nesting is read", async () => {
	await adopt();
	await insert(
		'key',
		{ type: 'human', data: { content: 'q' } },
		{ content: 'no type' },
		'text',
		null,
		ai('a'),
	);
	const { load, warnings } = openMemory(store.chats, 'key');
	expect((await load()).map(({ content }) => content)).toEqual(['q', 'a']);
	expect(warnings.join()).toContain('Skipped 3');
});

test('an unrelated table is named, and left alone', async () => {
	await query(`CREATE TABLE ${table} (id serial, message jsonb)`);
	await expect(session.read({})).rejects.toThrow('has no column "session_id"');
	expect(await query('SELECT FROM pg_class WHERE relname LIKE $1', [`${table}_sm%`])).toEqual([]);
});

test('table names are lower-cased, may have a schema, and are never SQL', async () => {
	await query(`CREATE SCHEMA ${table}`);
	const long = 'x'.repeat(62);
	for (const name of ['Order', `${long}a`, `${long}b`])
		await fill(closing(openPostgres(config, ` ${table}.${name}`)).chats, 'k', 1);
	expect(await query(`TABLE ${table}."order"`)).toHaveLength(2);
	expect(await query('SELECT FROM pg_tables WHERE schemaname = $1', [table])).toHaveLength(18);
	expect(() => openPostgres(config, 'a"; DROP TABLE b; --')).toThrow('not a valid table name');
});

test.each(['', '_sm_state'])(
	'a dropped table (%j) is made again, without old documents',
	async (suffix) => {
		await append(session, numbered(4));
		const old = document('old', { covers: { next: 3n } });
		await commit(session, { put: { summary: old, other: old } });
		await query(`DROP TABLE ${table}${suffix} CASCADE`);
		await append(session, ['a', 'b', 'c', 'd']);
		const { entries, documents } = await session.read({
			entries: range(),
			documents: ['summary', 'other'],
		});
		expect(entries.length).toEqual(suffix ? 8 : 4);
		expect(documents.size).toBe(0);
	},
);

test('IDs past 2^53 keep all their digits', async () => {
	await session.read({});
	await query(`SELECT setval('${table}_id_seq', 9007199254740992)`);
	await append(session, numbered(4));
	const next = 9007199254740995n;
	await commit(session, {
		dropBefore: next - 1n,
		put: { summary: document('x', { covers: { next } }) },
	});
	const { entries, documents } = await session.read({ entries: range(), documents: ['summary'] });
	expect(entries.map(({ position }) => position)).toEqual([next - 1n, next, next + 1n]);
	expect(documents.get('summary').covers.next).toEqual(next);
});

test('a trim that waits behind a first summary sees it', async () => {
	await append(session, numbered(6));
	const release = await hold(`SELECT FROM ${table}_sm_state FOR UPDATE`);
	const waiting = async () =>
		(await query("SELECT FROM pg_stat_activity WHERE wait_event_type = 'Lock'")).length;
	const absent = { documents: { summary: '' } };
	const fold = commit(session, {
		expect: absent,
		put: { summary: document('x', { covers: { next: 5n } }) },
	});
	await expect.poll(waiting).toBe(1);
	const trim = commit(session, { expect: absent, dropBefore: 3n });
	await expect.poll(waiting).toBe(2);
	await release();
	const [folded, trimmed] = await Promise.all([fold, trim]);
	expect(folded).toBe(true);
	expect(await textOf(session, 'summary')).toBe('x');
	expect(await transcript(session)).toEqual(numbered(6).slice(trimmed ? 2 : 0));
});

test('a gap among many covered rows is noticed when the summary is next extended', async () => {
	await append(session, numbered(2500));
	const extend = async (from, next) => {
		const { documents, entries } = await session.read({
			entries: range({ positions: [next] }),
			documents: ['summary'],
		});
		const span = { from, count: Number(next - from), anchor: entries[0] };
		const expected = { span, documents: { summary: documents.get('summary')?.version ?? '' } };
		return await commit(session, {
			expect: expected,
			put: { summary: document('x', { covers: { next } }) },
		});
	};
	expect(await extend(1n, 2200n)).toBe(true);
	expect(await extend(2200n, 2300n)).toBe(true);
	await store.deleteOneByHand('m1000');
	expect(await extend(2300n, 2400n)).toBe(false);
	expect(await textOf(session, 'summary')).toBeUndefined();
});

test('tables in a newer format are refused, and left alone', async () => {
	await append(session, ['m']);
	await query(`COMMENT ON TABLE ${table}_sm_documents IS 'n8n-nodes-session-memory format 5'`);
	const before = await store.dump();
	await expect(commit(workers(1)[0], { erase: true })).rejects.toThrow('newer release');
	expect(await store.dump()).toBe(before);
});

test('statements that time out are cancelled, directly and through PgBouncer', async () => {
	const routes = [config, closing(await startPgBouncer(config)).config];
	const sessions = routes.map((route) => workers(1, { ...route, maxConnections: 2 })[0]);
	for (const each of sessions) await each.read({});
	const release = await hold(`LOCK TABLE ${table}`);
	await Promise.all(
		sessions.map((each) =>
			expect(transcript(each)).rejects.toMatchObject({ fix: expect.stringContaining('lock') }),
		),
	);
	const waiting =
		"SELECT FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND query LIKE '%WITH page%'";
	expect(await query(waiting)).toEqual([]);
	await release();
});

test("a turn waits while Supabase's pooler is full", async () => {
	// A stand-in, which refuses the first connections as that pooler does.
	const fields = 'SFATAL\0CXX000\0M(EMAXCONNSESSION) max clients reached in session mode\0\0';
	const refusal = Buffer.from(`E\0\0\0${String.fromCharCode(fields.length + 4)}${fields}`);
	let refused = 0;
	const pooler = createServer((client) => {
		client.on('error', () => {});
		if (refused++ < 5) client.once('data', () => client.end(refusal));
		else pipeline(client, connect(config.port, config.host), client, () => {});
	});
	closing({ close: () => void pooler.close() });
	await append(workers(1, { ...config, port: await listen(pooler) })[0], ['m']);
	expect(await transcript(session)).toEqual(['m']);
});

describe('an error names its cause:', () => {
	test('random IDs, with the SQL that mends them', async () => {
		await query(
			`CREATE TABLE ${table} (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), session_id text, message jsonb, created_at timestamptz DEFAULT now())`,
		);
		for (const text of numbered(8)) await insert('key', human(text));
		await query(`UPDATE ${table} SET session_id = 'key' WHERE message ->> 'content' = 'm2'`);
		const { fix } = await session.read({}).catch((error) => error);
		await query(fix.slice(fix.indexOf('BEGIN')));
		await append(session, ['m9']);
		expect(await transcript(session)).toEqual(numbered(9));
	});

	test("the server's statement_timeout", async () => {
		await session.read({});
		const [impatient] = workers(1, { ...config, options: '-c statement_timeout=1000' });
		const release = await hold(`LOCK TABLE ${table}`);
		await expect(transcript(impatient)).rejects.toMatchObject({
			fix: expect.stringContaining('statement_timeout'),
		});
		await release();
	});

	test('an encoding that lacks a character', async () => {
		await query(`CREATE DATABASE ${table} ENCODING 'LATIN1' TEMPLATE template0`);
		const [latin] = workers(1, { ...config, database: table });
		await append(latin, ['año']);
		await expect(append(latin, ['Đức'])).rejects.toMatchObject({
			fix: expect.stringContaining('UTF8'),
		});
		expect(await transcript(latin)).toEqual(['año']);
	});

	test("a full disk, here as a trigger's error with that code", async () => {
		await session.read({});
		await query(`CREATE FUNCTION ${table}() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
			CREATE TRIGGER full_disk BEFORE INSERT ON ${table} EXECUTE FUNCTION ${table}()`);
		await expect(append(session, ['m'])).rejects.toThrow(/disk of Postgres .* is full/);
	});
});

test("sessions that n8n's node wrote, or continued, never expire", async () => {
	await append(session, ['ours'], { ttlSeconds: 10 });
	await insert('key', ai('theirs'));
	await insert('foreign', human('theirs'));
	await store.age(1000);
	expect(await transcript(session)).toEqual(['ours', 'theirs']);
	await store.sweep();
	expect(await query(`TABLE ${table}`)).toHaveLength(3);
});

test('expired rows go by themselves, a bounded batch at a time', async () => {
	await append(session, numbered(6001), { ttlSeconds: 100 });
	await query(`UPDATE ${table}_sm_state SET expires_at = now()`);
	await store.close();
	const next = closing(openPostgres(config, table));
	await next.chats.session('another').read({});
	await expect.poll(async () => (await query(`SELECT FROM ${table}`)).length).toBe(1001);
	await next.chats.sweep();
	expect(await query(`SELECT FROM ${table} UNION ALL SELECT FROM ${table}_sm_state`)).toEqual([]);
});

describe('roles', () => {
	let admin, limited;
	beforeEach(async () => {
		admin = { ...config, database: unique('db') };
		limited = { ...admin, user: unique('role') };
		await query(`CREATE DATABASE ${admin.database}`);
		await sql(
			admin,
			`CREATE ROLE ${limited.user} LOGIN PASSWORD '${config.password}'; REVOKE CREATE ON SCHEMA public FROM PUBLIC`,
		);
	});

	test('one without rights to a table with "password" in its name is told so', async () => {
		await closing(openPostgres(admin, 'password_reset_chats')).chats.session('key').read({});
		const { chats } = closing(openPostgres(limited, 'password_reset_chats'));
		await expect(transcript(chats.session('key'))).rejects.toMatchObject({
			message: expect.stringContaining('permission denied'),
			fix: expect.stringContaining('rights'),
		});
	});

	test('one that does not own an adopted table is told how to get the index', async () => {
		await sql(
			admin,
			`CREATE TABLE chats (id serial, session_id text, message json); GRANT ALL ON chats, chats_id_seq TO ${limited.user}; GRANT CREATE ON SCHEMA public TO ${limited.user}`,
		);
		const { chats } = closing(openPostgres(limited));
		await fill(chats, 'key', 1);
		await expect.poll(() => chats.notice()).toContain('CREATE INDEX CONCURRENTLY');
		await sql(admin, 'ALTER TABLE chats ENABLE ROW LEVEL SECURITY');
		await expect(closing(openPostgres(limited)).chats.session('key').read({})).rejects.toThrow(
			'Row-level security',
		);
	});

	test("Supabase's public roles can read none of our tables", async () => {
		await sql(
			admin,
			'CREATE ROLE anon; CREATE ROLE authenticated; ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO anon, authenticated',
		);
		const stores = closing(openPostgres(admin));
		await append(stores.chats.session('key'), ['m'], {
			put: { x: document('x') },
			listing: { directory: 'all', at: 1 },
		});
		await commit(stores.chats.shelf('key'), { put: { x: document('x') } });
		const names = await sql(admin, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'");
		expect(names).toHaveLength(6);
		await variablesIn(stores.variables.bag('user', 'key', 60)).increment('n', 1, 0);
		for (const role of ['anon', 'authenticated']) {
			for (const name of [
				...names.map(({ tablename }) => tablename),
				'chats_vars',
				'chats_vars_sm_values',
			]) {
				const read = () => sql({ ...admin, options: `-c role=${role}` }, `TABLE ${name}`);
				await expect(read()).rejects.toThrow('permission denied');
				await sql(admin, `GRANT SELECT ON ${name} TO ${role}`);
				expect(await read()).toEqual([]);
			}
		}
	});
});

test.each([
	['has a state', () => commit(session, { put: { other: document('', { expiresAt: Infinity }) } })],
	['is new', () => session.read({})],
])(
	'of two commits that began together on a session that %s, one is refused',
	async (_is, prepare) => {
		await prepare();
		const rivals = workers(2);
		await Promise.all(rivals.map((rival) => rival.read({})));
		const release = await hold(`INSERT INTO ${table}_sm_state (session_id) VALUES ('key')
ON CONFLICT (session_id) DO UPDATE SET summary = NULL WHERE false`);
		const claims = rivals.map((rival, n) =>
			commit(rival, {
				expect: { documents: { claim: '' } },
				put: { claim: document(`${n}`, { expiresAt: Infinity }) },
			}),
		);
		const waiting = `SELECT FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND query LIKE '%${table}%'`;
		await expect.poll(() => query(waiting)).toHaveLength(2);
		await release();
		const outcomes = await Promise.all(claims);
		expect(outcomes.toSorted()).toEqual([false, true]);
		expect(await textOf(session, 'claim')).toBe(`${outcomes.indexOf(true)}`);
	},
);

test('the last 100 commits are known as repeats, whenever their list is cut back', async () => {
	const commits = numbered(130).map((text) => appending([text]));
	for (const [made, next] of commits.entries()) {
		await session.commit(next);
		if (made >= 99) await session.commit(commits[made - 99]);
	}
	expect(await transcript(session)).toEqual(numbered(130));
	const [{ length }] = await query(
		`SELECT cardinality(recent_turns) AS length FROM ${table}_sm_state`,
	);
	expect(length).toBeLessThanOrEqual(112);
});
