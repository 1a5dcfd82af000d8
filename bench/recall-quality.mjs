// Evidence recall on LoCoMo: node bench/recall-quality.mjs <locomo.json>
import { readFileSync } from 'node:fs';

import { get_encoding } from 'tiktoken';

import { freshSession, openMemory } from '../scripts/lib/memory.mjs';

const LIMIT = 2000;
const ADVERSARIAL = 5;

const encoding = get_encoding('o200k_base');
const mean = (numbers) => numbers.reduce((sum, number) => sum + number, 0) / numbers.length;
const percent = (shares) => `${(mean(shares) * 100).toFixed(1)}%`;

function utterancesOf({ conversation }) {
	return Object.keys(conversation)
		.filter((key) => /^session_\d+$/.test(key))
		.sort((a, b) => a.slice(8) - b.slice(8))
		.flatMap((key) => conversation[key])
		.map(({ dia_id, speaker, text }) => [dia_id, `${speaker}: ${text}`]);
}

async function measure(sample, options) {
	const utterances = utterancesOf(sample);
	const byId = new Map(utterances);
	const { load, save } = openMemory(freshSession(), options);
	for (let index = 0; index < utterances.length; index += 2) {
		await save(utterances[index][1], utterances[index + 1]?.[1] ?? '');
	}
	const results = [];
	for (const { question, evidence, category } of sample.qa) {
		const wanted = evidence.flatMap((id) => byId.get(id) ?? []);
		if (category === ADVERSARIAL || wanted.length === 0) continue;
		const view = (await load(question)).map(({ content }) => content).join('\n');
		const tokens = encoding.encode_ordinary(view);
		const given = Buffer.from(encoding.decode(tokens.slice(-LIMIT))).toString();
		results.push({
			category,
			tokens: tokens.length,
			share: mean(wanted.map((text) => given.includes(text))),
		});
	}
	return results;
}

const [path] = process.argv.slice(2);
if (!path) throw new Error('Give the path of a LoCoMo JSON file.');
const samples = JSON.parse(readFileSync(path, 'utf8'));

for (const [name, options] of [
	['Window of 3 with recall', { turns: 3, recall: true }],
	['Newest 2,000 tokens', { turns: 1000, maxTokens: LIMIT }],
]) {
	const bySample = [];
	for (const sample of samples) bySample.push(await measure(sample, options));
	const all = bySample.flat();
	const shares = (results) => percent(results.map(({ share }) => share));
	const categories = [1, 2, 3, 4].map(
		(n) => `${n}: ${shares(all.filter((r) => r.category === n))}`,
	);
	console.log(
		`${name}: ${shares(all)} over ${all.length} questions, at most ${Math.max(...all.map((r) => r.tokens))} tokens`,
	);
	console.log(
		`  by conversation: ${bySample.map(shares).join(', ')}\n  by category: ${categories.join(', ')}`,
	);
}
