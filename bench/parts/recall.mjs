// Recall over 10,000 messages: warm loads, a worker's first load, and the size of the index.
import assert from 'node:assert/strict';
import { createRequire } from 'node:module';

import { upkeepDone } from '#core/context/recall/index';
import { MANIFEST, manifestIn } from '#core/recall-index/segments';
import { Runtime } from '#core/runtime';
import { freshStore, openMemory } from '../../scripts/lib/memory.mjs';
import { loadReleased, releasedBuild } from '../../scripts/lib/released.mjs';
import { OPEN } from '../../scripts/lib/stores.mjs';
import { ai, fill, human } from '../../scripts/lib/turns.mjs';
import { interleave, longestHold, median, sum, time } from '../lib/measure.mjs';
import { figure, ms, report, table, times } from '../lib/report.mjs';
import { startSessions } from '../lib/sessions.mjs';
import { chinese, exchange, message } from '../lib/text.mjs';

const TURNS = 5000;

const [servers, released] = await Promise.all([startSessions({}), loadReleased()]);
const { forgetIndex } = createRequire(`${await releasedBuild()}/`)(
	'./dist/core/context/recall/indexes.js',
);
const onServer = (kind) => ({
	store: OPEN[kind](servers.configs[kind]).chats,
	old: released.OPEN[kind](servers.configs[kind]).chats.session('old'),
	text: message,
});
const CASES = {
	'In process': { store: freshStore(), old: released.freshSession(), text: message },
	Postgres: onServer('postgres'),
	Redis: onServer('redis'),
	'In process, Chinese': {
		store: freshStore(),
		old: released.freshSession(),
		text: (characters = 200) => chinese(characters / 4),
	},
};

async function timedLoad({ load, reports, scope }, question) {
	const took = await time(() => load(question));
	assert.ok(reports[0].recalledTurns > 0);
	if (scope) await upkeepDone(scope);
	return took;
}

// The libraries and the tokenizer load once for a process, and are measured with its start.
const [warm, warmOld] = [freshStore(), released.freshSession()];
await Promise.all([fill(warm, 'key', 200, exchange), released.fill(warmOld, 200, exchange)]);
await openMemory(warm, 'key', { recall: true }).load(message() + chinese(20));
await released.openMemory(warmOld, { recall: true }).load(message() + chinese(20));

const rows = [];
for (const [name, { store, old, text }] of Object.entries(CASES)) {
	const turns = Array.from({ length: TURNS }, () => [human(text()), ai(text())]);
	await fill(store, 'long', TURNS, (n) => turns[n - 1]);
	await released.fill(old, TURNS, (n) => turns[n - 1]);
	const open = (options) => openMemory(store, 'long', { recall: true, ...options });
	const openOld = () => released.openMemory(old, { recall: true });
	let build;
	const hold = await longestHold(async () => (build = await timedLoad(open(), text(80))));
	const samples = await interleave(
		{
			async warm() {
				await open().save(text(80), text());
				return await timedLoad(open(), text(80));
			},
			async warmReleased() {
				await openOld().save(text(80), text());
				return await timedLoad(openOld(), text(80));
			},
			first: () => timedLoad(open({ runtime: new Runtime() }), text(80)),
			released() {
				forgetIndex(old);
				return timedLoad(openOld(), text(80));
			},
		},
		{ rounds: 60, warmUp: 0, every: (contender) => (contender === 'released' ? 20 : 1) },
	);
	const [first, before] = [median(samples.first), median(samples.released)];
	rows.push([
		name,
		...[median(samples.warm), median(samples.warmReleased), first, before].map(ms),
		times(before / first),
		...[build, hold].map(ms),
	]);
}
await servers.stop();

async function storedBytes(characters, dimensions) {
	const [store, count] = [freshStore(), 100];
	const vector = () => Array.from({ length: dimensions }, Math.random);
	const fixed = dimensions && vector();
	const embedder = dimensions && {
		describe: async () => 'any',
		embedQuestion: async () => fixed,
		embedPassages: async (texts) => texts.map(() => fixed),
	};
	await fill(store, 'key', count / 2, () => [human(message(characters)), ai(message(characters))]);
	for (let turn = 0; turn < 2; turn++) {
		await timedLoad(openMemory(store, 'key', { recall: true, embedder }), message());
	}
	const read = (documents) => store.session('key').read({ documents });
	const names = manifestIn(await read([MANIFEST])).listings.map(({ name }) => name);
	const { documents } = await read([MANIFEST, ...names]);
	return `${figure(sum([...documents.values()].map(({ value }) => value.length)) / count)} bytes`;
}

const storage = [];
for (const characters of [200, 2500]) {
	const cells = [`${figure(characters)} characters`];
	for (const dimensions of [undefined, 384, 1536])
		cells.push(await storedBytes(characters, dimensions));
	storage.push(cells);
}

report({
	recall: table(
		[
			'',
			'A warm load',
			'The same in 0.1.0',
			"A worker's first load",
			'The same in 0.1.0',
			'Faster by',
			'Building the index, once',
			'Its longest hold',
		],
		rows,
	),
	'recall storage': table(
		['For a message of', 'Words only', 'With 384 dimensions', 'With 1,536 dimensions'],
		storage,
	),
});
