// Recall over 10,000 messages: the first load, warm loads, and the size of an index.
import assert from 'node:assert/strict';
import { setImmediate as nextTurn } from 'node:timers/promises';

import { forgetIndex, indexOf } from '../../dist/core/context/recall/indexes.js';
import { freshSession, openMemory } from '../../scripts/lib/memory.mjs';
import { ai, fill, human } from '../../scripts/lib/turns.mjs';
import { heapBytes, interleave, longestHold, median, percentile, time } from '../lib/measure.mjs';
import { ourStore } from '../lib/ours.mjs';
import { megabytes, ms, report, table } from '../lib/report.mjs';
import { startSessions } from '../lib/sessions.mjs';
import { chinese, exchange, message } from '../lib/text.mjs';

const TURNS = 5000;

const servers = await startSessions({});
const CASES = {
	'In process': [freshSession(), message],
	Postgres: [ourStore('postgres', servers.configs.postgres).session('long'), message],
	Redis: [ourStore('redis', servers.configs.redis).session('long'), message],
	'In process, Chinese': [freshSession(), (characters = 200) => chinese(characters / 4)],
};

// The libraries and the tokenizer load once for a process, and are measured with its start.
const warmUp = freshSession();
await fill(warmUp, 20, exchange);
await openMemory(warmUp, { recall: true }).load(message() + chinese(20));

const rows = {};
const contenders = {};
for (const [name, [session, text]] of Object.entries(CASES)) {
	await fill(session, TURNS, () => [human(text()), ai(text())]);
	const recall = async () => {
		const { load, save, reports } = openMemory(session, { recall: true });
		const question = text(80);
		const took = await time(() => load(question));
		assert.ok(reports[0].recalledTurns > 0);
		await save(question, text());
		return took;
	};
	let first;
	const hold = await longestHold(async () => (first = await recall()));
	const bytes = await indexOf(session, Number.MAX_SAFE_INTEGER).then((index) => index.bytes);
	await nextTurn();
	const withIndex = heapBytes();
	forgetIndex(session);
	rows[name] = [ms(first), ms(hold), megabytes(withIndex - heapBytes()), megabytes(bytes)];
	contenders[name] = recall;
}
const samples = await interleave(contenders, { rounds: 200, warmUp: 20 });
await servers.stop();

report({
	recall: table(
		[
			'',
			'Warm, median',
			'Warm, p95',
			'First load',
			'Its longest hold',
			'Index on the heap',
			'Index as counted',
		],
		Object.entries(samples).map(([name, took]) => [
			name,
			ms(median(took)),
			ms(percentile(took, 0.95)),
			...rows[name],
		]),
	),
});
