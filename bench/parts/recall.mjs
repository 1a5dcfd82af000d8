// Recall over 10,000 messages: warm loads, a worker's first load, and the size of the index.
import assert from 'node:assert/strict';

import { PROBE } from '#core/models/embeddings-model';
import { upkeepDone } from '#core/features/recall/index';
import { MANIFEST, manifestIn } from '#core/features/recall/stored/segments';
import { Runtime } from '#core/runtime/runtime';
import { freshStore, openMemory } from '../../scripts/lib/memory.mjs';
import { OPEN } from '../../scripts/lib/stores.mjs';
import { ai, fill, human } from '../../scripts/lib/turns.mjs';
import { interleave, longestHold, median, sum, time } from '../lib/measure.mjs';
import { figure, ms, report, table } from '../lib/report.mjs';
import { startSessions } from '../lib/sessions.mjs';
import { chinese, exchange, message } from '../lib/text.mjs';

const TURNS = 5000;

const servers = await startSessions({});
const onServer = (kind) => ({ store: OPEN[kind](servers.configs[kind]).chats, text: message });
const CASES = {
	'In process': { store: freshStore(), text: message },
	Postgres: onServer('postgres'),
	Redis: onServer('redis'),
	'In process, Chinese': {
		store: freshStore(),
		text: (characters = 200) => chinese(characters / 4),
	},
};

async function timedLoad({ load, reports, scope }, question) {
	const took = await time(() => load(question));
	assert.ok(reports[0].recalledTurns > 0);
	await upkeepDone(scope);
	return took;
}

// The libraries and the tokenizer load once for a process, and are measured with its start.
const warm = freshStore();
await fill(warm, 'key', 200, exchange);
await openMemory(warm, 'key', { recall: true }).load(message() + chinese(20));

const rows = [];
for (const [name, { store, text }] of Object.entries(CASES)) {
	await fill(store, 'long', TURNS, () => [human(text()), ai(text())]);
	const open = (options) => openMemory(store, 'long', { recall: true, ...options });
	let build;
	const hold = await longestHold(async () => (build = await timedLoad(open(), text(80))));
	const samples = await interleave(
		{
			async warm() {
				await open().save(text(80), text());
				return await timedLoad(open(), text(80));
			},
			first: () => timedLoad(open({ runtime: new Runtime() }), text(80)),
		},
		{ rounds: 60, warmUp: 0 },
	);
	rows.push([name, ...[median(samples.warm), median(samples.first), build, hold].map(ms)]);
}
await servers.stop();

async function storedBytes(characters, dimensions) {
	const [store, count] = [freshStore(), 100];
	const vector = () => Array.from({ length: dimensions }, Math.random);
	const probe = dimensions && vector();
	const embedder = dimensions && {
		describe: async () => 'any',
		embedQuestion: async () => vector(),
		embedPassages: async (texts) => texts.map((text) => (text === PROBE ? probe : vector())),
	};
	await fill(store, 'key', count / 2, () => [human(message(characters)), ai(message(characters))]);
	for (let turn = 0; turn < 2; turn++) {
		await timedLoad(openMemory(store, 'key', { recall: true, embedder }), message());
	}
	const read = (documents) => store.session('key').read({ documents });
	const names = manifestIn(await read([MANIFEST])).listings.map(({ name }) => name);
	const { documents } = await read([MANIFEST, ...names]);
	const bytes = sum([...documents.values()].map(({ value }) => value.length)) / count;
	assert.ok(bytes > (dimensions ?? 0));
	return `${figure(bytes)} bytes`;
}

const storage = [];
for (const characters of [200, 2500]) {
	const cells = [`${figure(characters)} characters`];
	for (const dimensions of [undefined, 384, 1536])
		cells.push(await storedBytes(characters, dimensions));
	storage.push(cells);
}

report({
	recall: table(['', 'A load', "A worker's first", 'Building the index', 'Its longest hold'], rows),
	'recall storage': table(
		['For a message of', 'Words only', 'With 384 dimensions', 'With 1,536 dimensions'],
		storage,
	),
});
