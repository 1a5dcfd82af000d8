// What the owner's chores ask of a server that may be far away, when there is much to go through.
import assert from 'node:assert/strict';
import { fileURLToPath } from 'node:url';

import { appendMessages } from '#core/conversation/append';
import { eraseUser } from '#core/operations/erase';
import { exportUser } from '#core/operations/export-user';
import { mergeUser } from '#core/operations/merge';
import { openMemory } from '../../scripts/lib/memory.mjs';
import { run } from '../../scripts/lib/processes.mjs';
import { startProxy } from '../../scripts/lib/proxy.mjs';
import { startPostgres, startRedis } from '../../scripts/lib/servers.mjs';
import { time } from '../lib/measure.mjs';
import { ourStore } from '../lib/ours.mjs';
import { figure, megabytes, ms, report, table } from '../lib/report.mjs';
import { exchange } from '../lib/text.mjs';

const USERS_CHATS = 1000;
const REDIS_CHATS = 10_000;
const REFUSALS = fileURLToPath(new URL('../lib/refusal.mjs', import.meta.url));

const records = exchange().map((record) => ({ record }));
const scopeIn = (store, key, userKey) => openMemory(store, key, { userKey }).scope;
const rows = [];

async function fill(store, count, userKey) {
	for (let n = 0; n < count; n++) await appendMessages(scopeIn(store, `s${n}`, userKey), records);
}

async function measure(label, proxy, work) {
	proxy.roundTrips = 0;
	const took = await time(work);
	rows.push([label, figure(proxy.roundTrips), ms(took)]);
}

const postgres = await startPostgres();
const direct = ourStore('postgres', postgres.config);
await fill(direct, USERS_CHATS, 'old');
const toPostgres = await startProxy(postgres.config);
const chats = ourStore('postgres', toPostgres.config);
const ann = scopeIn(chats, '', 'ann');
await measure('Postgres: Merge User, 1,000 chats', toPostgres, async () => {
	const from = scopeIn(chats, '', 'old').user;
	assert.equal((await mergeUser(ann, { from, into: ann.user })).conversations, USERS_CHATS);
});
await measure('Postgres: Export User, 1,000 chats', toPostgres, async () =>
	assert.equal((await exportUser(ann, ann.user)).conversations.length, USERS_CHATS),
);
toPostgres.stop();

const redis = await startRedis();
await fill(ourStore('redis', redis.config), REDIS_CHATS);
const toRedis = await startProxy(redis.config);
const lists = ourStore('redis', toRedis.config);
for (const which of ['the first', 'a later']) {
	const stranger = scopeIn(lists, '', which);
	await measure(`Redis: Erase User of ${which} unknown person, 10,000 chats`, toRedis, async () =>
		assert.equal((await eraseUser(stranger, stranger.user)).messages, 0),
	);
}
toRedis.stop();
await redis.stop();

const large = [{ record: { type: 'human', content: 'a long text '.repeat(87_382) } }];
for (let n = 0; n < 200; n++) await appendMessages(scopeIn(direct, 'large', 'bob'), large);
const refusals = [];
for (const [label, task] of [
	['Export User of a 200 MB chat', 'export'],
	['Import of 30 MB of `{},`', 'import'],
]) {
	const given = JSON.stringify({ task, config: postgres.config });
	const { took, peakBytes } = JSON.parse(await run(process.execPath, [REFUSALS, given]));
	refusals.push([label, megabytes(peakBytes), ms(took)]);
}
await postgres.halt('SIGQUIT');
await postgres.stop();

report({
	many: table(['', 'Round trips', 'Time'], rows),
	refusals: table(['Refused as too large', "The process's peak memory", 'Time'], refusals),
});
