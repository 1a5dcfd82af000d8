// Replays public conversations: node bench/replay.mjs <tau-airline.json> <kdconv-travel.json>
// With only the first path, it measures only whether the model is given the IDs that it needs.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';

import { freshStore, openMemory } from '../scripts/lib/memory.mjs';
import { append } from '../scripts/lib/turns.mjs';
import { flawIn, tokensOf } from '../scripts/lib/validity.mjs';
import { neededIdsTable } from './lib/needed-ids.mjs';

const paths = process.argv.slice(2);
if (paths.length === 0) throw new Error('Give the paths of the τ-bench and KdConv files.');
const [agentRuns, dialogues] = paths.map((path) => JSON.parse(readFileSync(path, 'utf8')));

console.log(await neededIdsTable(agentRuns));
if (!dialogues) process.exit();

const settings = ['keep', 'shorten', 'drop'].flatMap((toolMessages) => [
	...[1, 2, 3, 5, 8, 50].map((turns) => ({ toolMessages, turns })),
	...[100, 500, 2000].map((maxTokens) => ({ toolMessages, turns: 50, maxTokens })),
]);
let views = 0;
for (const run of agentRuns) {
	const chats = freshStore();
	// After every message, so that half-finished turns are covered too.
	for (const { role, ...fields } of run) {
		await append(chats, 'key', [{ type: role, ...fields }]);
		for (const options of settings) {
			const view = await openMemory(chats, 'key', options).load();
			assert.equal(flawIn(view), undefined);
			assert.ok(view.length > 0 && tokensOf(view) <= (options.maxTokens ?? Infinity));
			views++;
		}
	}
}
console.log(
	`τ-bench: ${views} views of ${agentRuns.length} runs, all valid and within their limits`,
);

for (const maxTokens of [100, 500, 2000]) {
	// A summariser that ignores the length it was given.
	const { turn } = openMemory(freshStore(), 'key', {
		maxTokens,
		summarize: async ({ input }) => input,
	});
	const utterances = dialogues.flat();
	let largest = 0;
	for (let index = 0; index + 1 < utterances.length; index += 2) {
		const view = await turn(utterances[index], utterances[index + 1]);
		assert.equal(flawIn(view), undefined);
		largest = Math.max(largest, tokensOf(view));
	}
	assert.ok(largest <= maxTokens);
	console.log(
		`KdConv: ${utterances.length >> 1} turns at a limit of ${maxTokens}, largest view ${largest} tokens`,
	);
}
