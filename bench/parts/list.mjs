// A page of conversations, from a small store and from a large one.
import assert from 'node:assert/strict';

import { appendMessages } from '#core/conversation/append';
import { listConversations } from '#core/inbox/list';
import { freshStore, openMemory } from '../../scripts/lib/memory.mjs';
import { interleave, median, time } from '../lib/measure.mjs';
import { LASTING_STORES, ourStore } from '../lib/ours.mjs';
import { figure, ms, report, table } from '../lib/report.mjs';
import { startSessions } from '../lib/sessions.mjs';
import { exchange } from '../lib/text.mjs';

const COUNTS = [1000, 100_000];
const LIMIT = 50;

const records = exchange().map((record) => ({ record }));

/** On a server they are as n8n's own nodes write them, so the first List has to gather them. */
async function storesWith(count) {
	const keys = Array.from({ length: count }, (_, n) => `s${n}`);
	const servers = await startSessions(Object.fromEntries(keys.map((key) => [key, 2])));
	const stores = { 'In process': freshStore() };
	for (const [store, name] of Object.entries(LASTING_STORES))
		stores[name] = ourStore(store, servers.configs[store]);
	for (const store of [stores['In process'], stores.File]) {
		for (const key of keys) await appendMessages(openMemory(store, key).scope, records);
	}
	return { stores, servers };
}

const rows = {};
for (const count of COUNTS) {
	const { stores, servers } = await storesWith(count);
	for (const [name, store] of Object.entries(stores)) {
		const page = async () => {
			const { scope, warnings } = openMemory(store, '');
			assert.equal((await listConversations(scope, { limit: LIMIT })).conversations.length, LIMIT);
			return warnings.length === 0;
		};
		const gathering = await time(async () => {
			while (!(await page()));
		});
		const samples = await interleave({ page: () => time(page) }, { rounds: 31, warmUp: 10 });
		(rows[name] ??= []).push(ms(median(samples.page)));
		if (count === COUNTS.at(-1)) rows[name].push(store.scan ? ms(gathering) : 'None');
	}
	await servers.stop();
}

report({
	list: table(
		['Conversations in the store', ...COUNTS.map(figure), 'Gathering 100,000, once'],
		Object.entries(rows).map(([name, cells]) => [name, ...cells]),
	),
});
