// The migration of summaries from the place that formats 1 to 3 gave them to an ordinary document.
import { hash } from 'node:crypto';

import { describe, expect, inject, test } from 'vitest';

import { sessionKeys } from '#core/storage/redis/keys';
import { openPostgres } from '../../scripts/lib/stores.mjs';
import { closing, postgres, redis } from '../support/backends.mjs';
import { append, entriesOf, numbered } from '../support/entries.mjs';

const summaryOf = async (session) =>
	(await session.read({ documents: ['summary'] })).documents.get('summary');

const expected = (irreplaceable) => ({
	value: Buffer.from('Đức likes tea'),
	version: 'v1',
	covers: { next: 3n, irreplaceable },
});

describe('Postgres', () => {
	async function withOldTables() {
		const store = closing(postgres());
		const { query, table } = store;
		await append(store.chats.session('key'), numbered(4));
		await query(`COMMENT ON TABLE ${table}_sm_documents IS 'n8n-nodes-session-memory format 2'`);
		return { ...store, updated: () => closing(openPostgres(inject('postgres'), table)).chats };
	}

	test.each([true, false, undefined])('keeps irreplaceable as %s', async (irreplaceable) => {
		const { chats, query, table, updated } = await withOldTables();
		const anchor = hash('sha256', (await entriesOf(chats.session('key')))[2].raw);
		const checksum = { next: 3, count: 2, first: 1, anchor };
		const old = { id: 'v1', text: 'Đức likes tea', ...checksum, irreplaceable };
		await query(`UPDATE ${table}_sm_state SET summary = $1`, [old]);
		expect(await summaryOf(updated().session('key'))).toEqual(expected(irreplaceable));
	});

	test('workers that start together move each of many summaries, and label the tables', async () => {
		const { query, table, updated } = await withOldTables();
		await query(`INSERT INTO ${table}_sm_state (session_id, summary)
			SELECT n, jsonb_build_object('id', n, 'text', n, 'next', 0, 'count', 0) FROM generate_series(1, 1700) n`);
		await Promise.all([1, 2, 3].map(() => updated().session('key').read({})));
		const moved = `SELECT FROM ${table}_sm_documents WHERE convert_from(value, 'UTF8') = session_id`;
		expect(await query(moved)).toHaveLength(1700);
		expect(await query(`SELECT FROM ${table}_sm_state WHERE summary IS NOT NULL`)).toEqual([]);
		expect(
			await query(`SELECT obj_description('${table}_sm_documents'::regclass) AS label`),
		).toEqual([{ label: 'n8n-nodes-session-memory format 4' }]);
	});
});

describe('Redis', () => {
	async function withOldFields(terms, hasSummary = true) {
		const { chats, client, prefix } = closing(redis());
		const session = chats.session('key');
		await append(session, numbered(4));
		const [first, , anchor] = (await entriesOf(session)).map(({ raw }) => hash('sha1', raw));
		const state = sessionKeys(`${prefix}key`).keys[1];
		await client.hset(state, { format: 2, 't:summary': JSON.stringify(terms) });
		if (hasSummary)
			await client.hset(state, { id: 'v1', text: 'Đức likes tea', next: 3, first, anchor });
		return { session, field: (name) => client.hget(state, name) };
	}

	test.each([true, false, undefined])('keeps irreplaceable as %s', async (irreplaceable) => {
		const { session, field } = await withOldFields({ version: 'v1', irreplaceable });
		expect(await summaryOf(session)).toEqual(expected(irreplaceable));
		expect(await field('text')).toBeNull();
		expect(await field('format')).toBe('4');
	});

	test('ignores the terms of a summary that format 1 overwrote', async () => {
		const { session } = await withOldFields({ version: 'v0', irreplaceable: false });
		expect(await summaryOf(session)).toEqual(expected(undefined));
	});

	test('ignores the terms of a summary that format 1 deleted', async () => {
		const { session } = await withOldFields({ version: 'v0' }, false);
		expect(await summaryOf(session)).toBeUndefined();
	});
});
