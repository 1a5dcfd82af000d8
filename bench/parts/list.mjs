// Pages of conversations and a search of all, in a small store and in a large one.
import assert from 'node:assert/strict';

import { appendMessages } from '#core/conversation/append';
import { pause } from '#core/features/hand-off/take-over';
import { listConversations } from '#core/operations/list';
import { searchAll } from '#core/operations/search';
import { freshStore, openMemory } from '../../scripts/lib/memory.mjs';
import { interleave, median, time } from '../lib/measure.mjs';
import { LASTING_STORES, ourStore } from '../lib/ours.mjs';
import { figure, report, table } from '../lib/report.mjs';
import { startSessions } from '../lib/sessions.mjs';
import { exchange } from '../lib/text.mjs';

const COUNTS = [1000, 100_000];
const LIMIT = 50;
const WAITING_EVERY = 10;
const STATES = ['any', 'paused', 'waiting'];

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
		const page = async (state) => {
			const { scope, warnings } = openMemory(store, '');
			const { conversations } = await listConversations(scope, { limit: LIMIT, state });
			assert.equal(conversations.length, LIMIT);
			return warnings.length === 0;
		};
		const gathering = await time(async () => {
			while (!(await page()));
		});
		for (let n = 0; n < count; n += WAITING_EVERY) await pause(openMemory(store, `s${n}`).scope, 0);
		const pages = Object.fromEntries(STATES.map((state) => [state, () => time(() => page(state))]));
		const samples = await interleave(pages, { rounds: 31, warmUp: 10 });
		const search = () => searchAll(openMemory(store, '').scope, { query: 'nowhere', limit: 1 });
		rows[name] ??= STATES.map(() => []);
		STATES.forEach((state, column) => rows[name][column].push(figure(median(samples[state]))));
		if (count === COUNTS.at(-1))
			rows[name].push([figure(await time(search))], [store.scan ? figure(gathering) : 'None']);
	}
	await servers.stop();
}

report({
	list: table(
		['In ms, among 1,000; 100,000', 'All', 'Paused', 'Waiting', 'Search', 'Gathering, once'],
		Object.entries(rows).map(([name, cells]) => [name, ...cells.map((cell) => cell.join('; '))]),
	),
});
