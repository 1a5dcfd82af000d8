// The longest time for which the file store keeps n8n from all its other work.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';

import { appendMessages } from '#core/conversation/append';
import { rewrite } from '#core/conversation/rewrite';
import { deleteConversation, eraseUser } from '#core/operations/erase';
import { exportUser } from '#core/operations/export-user';
import { importMessages } from '#core/operations/import';
import { listConversations } from '#core/operations/list';
import { searchAll } from '#core/operations/search';
import { copyName } from '#core/features/recall/stored/copy';
import { fileChatStore } from '#core/storage/sqlite/store';
import { openMemory } from '../../scripts/lib/memory.mjs';
import { watchEventLoop } from '../lib/measure.mjs';
import { commit, ourFile } from '../lib/ours.mjs';
import { figure, ms, report, table } from '../lib/report.mjs';
import { exchange, message } from '../lib/text.mjs';

const CHATS = Number(process.env.BENCH_CHATS ?? 100_000);
const USERS_CHATS = 2000;
const MESSAGES = 20_000;

const { database, chats } = ourFile();
// Sweeps are measured by themselves.
database.sweepTimer.stop();
const scopeOf = (key, options, store = chats) => openMemory(store, key, options).scope;
const records = exchange().map((record) => ({ record }));
const history = Array.from({ length: MESSAGES }, (_, n) => ({
	role: n % 2 ? 'assistant' : 'user',
	text: message(),
}));

const rows = [];
async function measure(name, work) {
	globalThis.gc();
	const { cpuMs, wallMs, totalMs } = await watchEventLoop(work);
	rows.push([name, ms(cpuMs), ms(wallMs), ms(totalMs)]);
}

for (let n = 0; n < CHATS; n++) await appendMessages(scopeOf(`s${n}`), records);
await measure(`Search, ${figure(CHATS)} chats`, async () =>
	assert.deepEqual(await searchAll(scopeOf(''), { query: 'nowhere to be found', limit: 50 }), []),
);
await measure('List, 10,000 in one page', () => listConversations(scopeOf(''), { limit: 10_000 }));

for (let n = 0; n < USERS_CHATS; n++)
	await appendMessages(scopeOf(`u${n}`, { userKey: 'ann' }), records);
const ann = scopeOf('', { userKey: 'ann' });
// Formats 2 and 3 kept up to 20 MB of copies of a user's indexes, which an erasure still removes.
const copy = { value: randomBytes(10_000), version: '1' };
for (let n = 0; n < USERS_CHATS; n++)
	await commit(ann.user.shelf, { put: { [copyName(`u${n}`)]: copy } });
await measure('Export User, 2,000 chats', async () =>
	assert.equal((await exportUser(ann, ann.user)).conversations.length, USERS_CHATS),
);
await measure('Erase User, 2,000 chats', async () =>
	assert.equal((await eraseUser(ann, ann.user)).conversations, USERS_CHATS),
);

const long = scopeOf('long', { userKey: 'bob' });
await measure('Import, 20,000 messages', () => importMessages(long, history));
await measure('Export User, 20,000 messages', () => exportUser(long, long.user));
await measure('An edit of the first of 20,000 messages', async () => {
	const edit = {
		from: 1n,
		change: ({ position }) => (position === 1n ? null : undefined),
		event: (rewritten) => rewritten,
	};
	assert.equal((await rewrite(long, 'edited', async () => edit)).deletedMessages, 1);
});
await measure('Delete, 20,000 messages', async () =>
	assert.equal((await deleteConversation(long)).messages, MESSAGES - 1),
);

const large = JSON.stringify(history.map(({ role, text }) => ({ role, text: text.repeat(8) })));
await measure('Import, 20,000 messages as 31 MB of JSON text', () =>
	importMessages(scopeOf('large'), large),
);

const expiring = (key) => scopeOf(key, { ttlSeconds: 0.001 }, fileChatStore(database, 'expiring'));
for (let n = 0; n < 3; n++) await importMessages(expiring(`long ${n}`), history);
for (let n = 0; n < USERS_CHATS; n++) await appendMessages(expiring(`s${n}`), records);
await measure('The sweep, 2,000 chats and 3 of 20,000 messages', async () => {
	while ((await database.sweep()) === 0);
});

report({
	'event loop': table(
		['', 'Longest hold, CPU', 'Longest hold, clock', 'The whole operation'],
		rows,
	),
});
