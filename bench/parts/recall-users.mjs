// Webhook to reply in n8n, while 80 users with 2,000 messages each take turns.
import assert from 'node:assert/strict';

import { passagesIn } from '#core/features/recall/stored/block';
import { segmentsOf } from '#core/features/recall/stored/segments';
import { blocksOf, openIndex, saveIndex } from '#core/features/recall/session-index';
import { Runtime } from '#core/runtime/runtime';
import { BY_USER } from '../../scripts/lib/bot.mjs';
import { sql, startPostgres } from '../../scripts/lib/servers.mjs';
import { openPostgres } from '../../scripts/lib/stores.mjs';
import { fill } from '../../scripts/lib/turns.mjs';
import { ourNode } from '../../scripts/lib/workflows.mjs';
import { startBots } from '../lib/bots.mjs';
import { interleave, median, percentile } from '../lib/measure.mjs';
import { ms, report, table, times } from '../lib/report.mjs';
import { exchange, message } from '../lib/text.mjs';

const USERS = 80;
const TURNS = 1000;
/** The other users have copies of these histories, which spares indexing all their messages. */
const HISTORIES = 10;
const ID_STEP = 1_000_000;

const postgres = await startPostgres();
const stores = openPostgres(postgres.config);
const scopeOf = (user) => ({ session: stores.chats.session(`u${user}`), runtime: new Runtime() });

for (let user = 0; user < HISTORIES; user++) await fill(stores.chats, `u${user}`, TURNS, exchange);
const copies = USERS / HISTORIES;
await sql(
	postgres.config,
	`INSERT INTO chats (id, session_id, message)
	SELECT id + copy * ${ID_STEP}, 'u' || substr(session_id, 2)::int + copy * ${HISTORIES}, message
	FROM generate_series(1, ${copies - 1}) copy, chats;
	SELECT setval(pg_get_serial_sequence('chats', 'id'), ${copies * ID_STEP});
	ANALYZE chats`,
);
for (let first = 0; first < HISTORIES; first++) {
	const index = await openIndex(scopeOf(first));
	const passages = blocksOf(index).flatMap(passagesIn);
	for (let copy = 0; copy < copies; copy++) {
		const moved = passages.map((each) => ({
			...each,
			position: each.position + BigInt(copy * ID_STEP),
		}));
		assert.ok(
			await saveIndex(scopeOf(first + copy * HISTORIES), { ...index, segments: segmentsOf(moved) }),
		);
	}
}
await sql(postgres.config, 'CHECKPOINT');

const bots = await startBots(() => ({ text: message() }));
const credentials = await bots.api.credential('postgres', postgres.config);
function publish(recall) {
	const parameters = { ...BY_USER, tableName: 'chats', options: { recall } };
	return bots.publish([
		[ourNode('Memory', 'postgresMemory', parameters, { credentials }), 'ai_memory'],
	]);
}
const [without, withRecall] = [await publish(false), await publish(true)];

// Everyone has had a turn, so their index is in the cache.
for (let user = 0; user < USERS; user++)
	await withRecall.post({ user: `u${user}`, text: message(80) });
function inTurns(bot, recalls) {
	let user = 0;
	return async () => {
		const { took, requests } = await bot.ask(`u${user++ % USERS}`, message(80));
		assert.equal(
			requests[0].messages.some(({ text }) => text.startsWith('[Excerpts')),
			recalls,
		);
		return took;
	};
}
const samples = await interleave(
	{ 'Without Recall': inTurns(without, false), 'With Recall': inTurns(withRecall, true) },
	{ rounds: 120, warmUp: 10 },
);
await Promise.all([bots.stop(), stores.close()]);
await postgres.stop();

const plain = median(samples['Without Recall']);
report({
	'recall users': table(
		['', 'Median', 'p95', 'Ratio of medians'],
		Object.entries(samples).map(([name, took]) => [
			name,
			ms(median(took)),
			ms(percentile(took, 0.95)),
			times(median(took) / plain),
		]),
	),
});
