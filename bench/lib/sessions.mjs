import { Redis } from 'ioredis';
import pg from 'pg';

import { startPostgres, startRedis } from '../../scripts/lib/servers.mjs';
import { message } from './text.mjs';

const TEXTS = Array.from({ length: 997 }, () => message());

/** Both servers, with sessions of given lengths as n8n's own nodes write them. */
export async function startSessions(lengths, { rows, unindexedCopy } = {}) {
	const [postgres, redis] = await Promise.all([startPostgres(), startRedis()]);
	const pool = new pg.Pool({ ...postgres.config, max: 20 });
	const client = new Redis(redis.config);
	const sessions = Object.entries(lengths);
	const others = Math.max((rows ?? 0) - sessions.reduce((sum, [, length]) => sum + length, 0), 0);
	const all = [...sessions, ...Array.from({ length: others / 20 }, (_, n) => [`other ${n}`, 20])];

	// Each session's turns are spread over the whole table, as they are on a busy bot.
	await pool.query(
		'CREATE TABLE chats (id serial PRIMARY KEY, session_id varchar(255) NOT NULL, message jsonb NOT NULL)',
	);
	await pool.query(
		`INSERT INTO chats (session_id, message)
		SELECT key, jsonb_build_object('type', (ARRAY['human', 'ai'])[n % 2 + 1],
			'content', left(n || ' ' || ($3::text[])[(n + place) % 997 + 1], 200),
			'additional_kwargs', '{}'::jsonb, 'response_metadata', '{}'::jsonb)
		FROM unnest($1::text[], $2::int[]) WITH ORDINALITY AS s (key, length, place), generate_series(0, length - 1) n
		ORDER BY (n / 2 + place % 97 / 97.0) / length, place, n`,
		[all.map(([key]) => key), all.map(([, length]) => length), TEXTS],
	);
	if (unindexedCopy) {
		await pool.query(
			'CREATE TABLE plain (LIKE chats INCLUDING ALL); INSERT INTO plain TABLE chats',
		);
	}
	await pool.query('CREATE INDEX ON chats (session_id, id)');
	await pool.query('VACUUM ANALYZE');
	await pool.query('CHECKPOINT');
	const [{ last }] = (await pool.query('SELECT max(id) AS last FROM chats')).rows;

	for (const [key, length] of sessions) {
		const entries = Array.from({ length }, (_, n) => {
			const content = `${n} ${TEXTS[n % 997]}`.slice(0, 200);
			const data = { content, additional_kwargs: {}, response_metadata: {} };
			return JSON.stringify({ type: n % 2 ? 'ai' : 'human', data });
		});
		while (entries.length > 0) await client.lpush(key, entries.splice(0, 5000));
	}

	return {
		configs: { postgres: postgres.config, redis: redis.config },
		pool,
		client,
		/** Takes away what was added, so that a session keeps its length. Gives how much that was. */
		async rewind(store, key, table = 'chats') {
			if (store === 'postgres') {
				const added = `DELETE FROM ${table} WHERE session_id = $1 AND id > $2`;
				return (await pool.query(added, [key, last])).rowCount;
			}
			const added = (await client.llen(key)) - lengths[key];
			await client.ltrim(key, added, -1);
			return added;
		},
		async stop() {
			client.disconnect();
			await pool.end();
			await Promise.all([postgres.halt('SIGQUIT'), redis.stop()]);
			await postgres.stop();
		},
	};
}
