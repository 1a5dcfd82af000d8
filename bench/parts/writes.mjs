// What one reply asks of a server: its round trips, and the bytes that the server writes to its log.
import assert from 'node:assert/strict';

import { Redis } from 'ioredis';

import { startProxy } from '../../scripts/lib/proxy.mjs';
import { replier, SETUPS } from '../../scripts/lib/reply.mjs';
import { sql, startPostgres, startRedis } from '../../scripts/lib/servers.mjs';
import { sum } from '../lib/measure.mjs';
import { ourStore } from '../lib/ours.mjs';
import { figure, report, table } from '../lib/report.mjs';
import { message, textOfTokens } from '../lib/text.mjs';

/** Past Max Stored Turns, and then long enough to include the work that is done only now and then. */
const WARM_UP = 128;
const REPLIES = 256;

const SERVERS = {
	postgres: {
		start: () => startPostgres({ settings: { checkpoint_timeout: '1d', fsync: 'off' } }),
		async logged(config) {
			const [{ bytes }] = await sql(config, "SELECT pg_current_wal_insert_lsn() - '0/0' AS bytes");
			return Number(bytes);
		},
	},
	redis: {
		start: () => startRedis({ lines: ['appendonly yes', 'auto-aof-rewrite-percentage 0'] }),
		async logged(config) {
			const client = new Redis(config);
			const info = await client.info('persistence').finally(() => client.disconnect());
			return Number(/aof_current_size:(\d+)/.exec(info)[1]);
		},
	},
};

/** Every tenth tells a fact, which the scripted model notes. */
function question(turn) {
	return turn % 10 === 0 ? `I moved to ${textOfTokens(1)}. ${message(180)}` : message(200);
}

async function measure(reply, logged) {
	const replies = async (count) => {
		const all = [];
		while (all.length < count) all.push(await reply(question(all.length), message(400)));
		return all;
	};
	await replies(WARM_UP);
	const before = await logged();
	const all = await replies(REPLIES);
	const bytes = (await logged()) - before;
	const warnings = all.flatMap((each) => each.warnings);
	assert.deepEqual(warnings, []);
	const mean = (part) => (sum(all.map((each) => each[part])) / REPLIES).toFixed(1);
	return [mean('trips'), mean('waited'), `${figure(bytes / REPLIES / 1024)} KB`];
}

const rows = Object.keys(SETUPS).map((name) => [name]);
for (const [kind, { start, logged }] of Object.entries(SERVERS)) {
	const server = await start();
	const proxy = await startProxy(server.config);
	proxy.latencyMs = 3;
	const store = ourStore(kind, proxy.config);
	for (const [index, setup] of Object.values(SETUPS).entries()) {
		const reply = replier(store, proxy, 'chat', { ...setup, namespace: `setup${index}` });
		rows[index].push(...(await measure(reply, () => logged(server.config))));
	}
	proxy.stop();
	await server.stop();
}

report({
	writes: table(
		['', 'Postgres: round trips', 'Waited for', 'WAL', 'Redis: round trips', 'Waited for', 'AOF'],
		rows,
	),
});
