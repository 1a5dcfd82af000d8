// A load in a new conversation, for a user with 5 others and for one with 500.
import assert from 'node:assert/strict';

import { appendMessages } from '#core/conversation/append';
import { Runtime } from '#core/runtime/runtime';
import { freshStore, openMemory } from '../../scripts/lib/memory.mjs';
import { OPEN } from '../../scripts/lib/stores.mjs';
import { interleave, median, time } from '../lib/measure.mjs';
import { ms, report, table, times } from '../lib/report.mjs';
import { startSessions } from '../lib/sessions.mjs';
import { exchange, message } from '../lib/text.mjs';

const [FEW, MANY, TURNS] = [5, 500, 10];
/** In one message of each user. Random words alone may match nothing in five conversations. */
const TOPIC = 'parcel';

const servers = await startSessions({});
const STORES = {
	'In process': freshStore(),
	Postgres: OPEN.postgres(servers.configs.postgres).chats,
	Redis: OPEN.redis(servers.configs.redis).chats,
};

const rows = [];
for (const [name, store] of Object.entries(STORES)) {
	const open = (count, key, options) =>
		openMemory(store, `${count} ${key}`, { recall: true, userKey: `user ${count}`, ...options });
	for (const count of [FEW, MANY]) {
		for (let key = 0; key < count; key++) {
			const records = Array.from({ length: TURNS }, exchange).flat();
			if (key === 0) records[0].content += ` ${TOPIC}`;
			await appendMessages(
				open(count, key).scope,
				records.map((record) => ({ record })),
			);
		}
		// In use, the index of each conversation is stored by the first load of the next.
		for (let behind = true; behind;) {
			const { load, warnings } = open(count, 'new');
			await load(message(80));
			behind = warnings.length > 0;
		}
	}
	for (const isCold of [false, true]) {
		const sample = (count) => async () => {
			const { load, reports, warnings } = open(count, 'new', isCold && { runtime: new Runtime() });
			const question = `${message(80)} ${TOPIC}`;
			const took = await time(() => load(question));
			assert.ok(reports[0].recalledTurns > 0 && warnings.length === 0);
			return took;
		};
		const samples = await interleave(
			{ few: sample(FEW), many: sample(MANY) },
			{ rounds: 80, warmUp: 10 },
		);
		const [few, many] = [median(samples.few), median(samples.many)];
		rows.push([
			isCold ? `${name}, a worker's first load` : name,
			ms(few),
			ms(many),
			times(many / few),
		]);
	}
}
await servers.stop();

report({
	'recall conversations': table(['', '5 conversations', '500 conversations', 'Ratio'], rows),
});
