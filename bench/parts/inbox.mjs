// What the inbox asks of Redis: for a tab in which nothing happens, and for a further page after a busy spell.
import assert from 'node:assert/strict';

import { Redis } from 'ioredis';

import { appendMessages } from '#core/conversation/append';
import { perform } from '../../dist/nodes/MemoryInbox/actions.js';
import { InboxRequest } from '../../dist/nodes/MemoryInbox/request.js';
import { openMemory } from '../../scripts/lib/memory.mjs';
import { startProxy } from '../../scripts/lib/proxy.mjs';
import { startRedis } from '../../scripts/lib/servers.mjs';
import { ourStore } from '../lib/ours.mjs';
import { figure, report, table } from '../lib/report.mjs';
import { exchange } from '../lib/text.mjs';

const CONVERSATIONS = 200_000;
const ACTIVE = 1000;
const AT_ONCE = 100;

const redis = await startRedis();
const client = new Redis(redis.config);
const proxy = await startProxy(redis.config);
const direct = ourStore('redis', redis.config);
const wired = { scope: openMemory(ourStore('redis', proxy.config), '').scope, backend: {} };
const ask = (action, given) =>
	perform(new InboxRequest({ ...given, action }, wired, {}, assert.fail));
const records = exchange().map((record) => ({ record }));

async function writeInFirst(count) {
	const write = (n) => appendMessages(openMemory(direct, `s${n}`).scope, records);
	for (let from = 0; from < count; from += AT_ONCE)
		await Promise.all(Array.from({ length: AT_ONCE }, (_, n) => write(from + n)));
}

/** Every read is a script, so the server's count of those is the number of calls. */
async function calls() {
	return Number(/cmdstat_evalsha:calls=(\d+)/.exec(await client.info('commandstats'))[1]);
}

async function costOf(work) {
	await work();
	const before = await calls();
	proxy.depth = 0;
	await work();
	return [figure((await calls()) - before), figure(proxy.depth)];
}

await writeInFirst(CONVERSATIONS);
const { nextCursor: cursor } = await ask('list');
const search = { text: 'nowhere' };
const searched = await ask('list', search);
await writeInFirst(ACTIVE);

const steps = {
	'A refresh while nothing has changed': () => ask('changes'),
	'Loading the list and an open chat again': async () => {
		await ask('waiting', { isRefresh: true });
		await ask('list', { isRefresh: true });
		await ask('conversation', { key: 's0' });
	},
	'_Show more_': async () => assert.equal((await ask('list', { cursor })).conversations.length, 30),
	'_Look further_': () => ask('list', { ...search, cursor: searched.nextCursor }),
};
const rows = [];
for (const [name, work] of Object.entries(steps)) rows.push([name, ...(await costOf(work))]);
await redis.stop();

report({ inbox: table(['On Redis', 'Calls', 'Round trips in a row'], rows) });
