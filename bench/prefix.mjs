// How much of a request's history repeats the start of the one before: node bench/prefix.mjs <locomo.json>
import { freshStore, openMemory } from '../scripts/lib/memory.mjs';
import { textOf } from '../scripts/lib/validity.mjs';
import { conversationsIn } from './lib/evidence.mjs';
import { sum } from './lib/measure.mjs';
import { table } from './lib/report.mjs';
import { countTokens, textOfTokens } from './lib/text.mjs';

/** By then, every setting has dropped or folded turns. */
const WARM_UP_TURNS = 100;
const TURNS = 50;

const summary = { maxTokens: 4000, summarize: async () => textOfTokens(500) };
const SETTINGS = {
	'A summary of 4,000 tokens': summary,
	'The same, with 500 tokens of Recall': { ...summary, recall: true, recallTokens: 500 },
	'A window of 20': { turns: 20 },
	'The same, left out in groups of 10': { turns: 20, step: 10 },
};

function commonStart(first, second) {
	let length = 0;
	while (length < first.length && first[length] === second[length]) length++;
	return first.slice(0, length);
}

async function requestsOf({ sessions }, options) {
	const [texts, store] = [sessions.flat().map(({ content }) => content), freshStore()];
	const requests = [];
	for (let turn = 0; turn < WARM_UP_TURNS + TURNS; turn++) {
		const view = await openMemory(store, 'key', options).turn(texts[turn * 2], texts[turn * 2 + 1]);
		requests.push(view.map((message) => `${message.type}: ${textOf(message)}\n`).join(''));
	}
	return requests.slice(-TURNS).map((history, index) => ({
		tokens: countTokens(history),
		repeated: countTokens(commonStart(history, requests[WARM_UP_TURNS + index - 1])),
	}));
}

const [path] = process.argv.slice(2);
if (!path) throw new Error('Give the path of a LoCoMo JSON file.');
const rows = [];
for (const [name, options] of Object.entries(SETTINGS)) {
	const requests = [];
	for (const conversation of conversationsIn(path))
		requests.push(...(await requestsOf(conversation, options)));
	const total = (field) => sum(requests.map((request) => request[field]));
	rows.push([
		name,
		`${Math.round((total('repeated') / total('tokens')) * 100)}%`,
		Math.round(total('tokens') / requests.length),
	]);
}
console.log(table(['', 'Repeats the request before', 'Tokens of history, mean'], rows));
