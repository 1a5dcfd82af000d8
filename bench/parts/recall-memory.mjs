// What recall keeps in a process: with more sessions than its cache holds, and after they are cleared.
import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';

import { upkeepDone } from '#core/features/recall/index';
import { openMemory } from '../../scripts/lib/memory.mjs';
import { startPostgres } from '../../scripts/lib/servers.mjs';
import { openPostgres } from '../../scripts/lib/stores.mjs';
import { ai, fill, human } from '../../scripts/lib/turns.mjs';
import { megabytes, report, table } from '../lib/report.mjs';
import { message } from '../lib/text.mjs';

const [SESSIONS, TURNS] = [240, 100];

const postgres = await startPostgres();
const stores = openPostgres(postgres.config);
const texts = Array.from({ length: 101 }, () => message(10_000));
const open = (key) => openMemory(stores.chats, key, { recall: true });

async function talk(key) {
	const withId = (n) => `${randomBytes(8).toString('hex')} ${texts[n]}`;
	await fill(stores.chats, key, TURNS, (n) => [human(withId(n)), ai('noted')]);
	const { load, scope } = open(key);
	await load(message(80));
	await upkeepDone(scope);
}

/** Indexes lie in buffers, which are outside the heap and freed a moment after it. */
async function heldBytes() {
	globalThis.gc();
	await sleep(200);
	globalThis.gc();
	const { heapUsed, arrayBuffers } = process.memoryUsage();
	return heapUsed + arrayBuffers;
}

await talk('warm-up');
const start = await heldBytes();
const keys = Array.from({ length: SESSIONS }, (_, n) => `session ${n}`);
for (const key of keys) await talk(key);
const full = await heldBytes();
for (const key of keys) await open(key).memory.clear();
const cleared = await heldBytes();
await stores.close();
await postgres.stop();

report({
	'recall memory': table(
		['24,000 turns of 10,000 characters, each with an ID', 'Heap and buffers'],
		[
			['After a load in each of their 240 sessions', megabytes(full - start)],
			['After all are cleared', megabytes(cleared - start)],
		],
	),
});
