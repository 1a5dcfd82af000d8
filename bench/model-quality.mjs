// The real prompts on a real model, behind any OpenAI-compatible endpoint:
// OPENAI_BASE_URL=… OPENAI_MODEL=… node bench/model-quality.mjs [prefeval.json] [users]
// Alone it reads the utterances of lib/utterances.mjs. With PrefEval it measures preferences and a summary too.
// It prints each stored fact beside its quote, since code cannot judge whether one follows from the other.
import { Runtime } from '#core/index';
import { factsOf } from '#core/operations/user-facts';
import { freshStore, openMemory } from '../scripts/lib/memory.mjs';
import { conversationsIn } from './lib/evidence.mjs';
import { judgeUtterances } from './lib/judge-utterances.mjs';

const { OPENAI_BASE_URL, OPENAI_API_KEY = 'none', OPENAI_MODEL } = process.env;
const [path, users = 20] = process.argv.slice(2);
if (!OPENAI_BASE_URL) throw new Error('Set OPENAI_BASE_URL and OPENAI_MODEL.');

const PREFERENCES_PER_CALL = 2;
const PLANTED = [
	['My order number is ZX-48213.', 'ZX-48213'],
	['Please ship it to 17 Alder Road.', '17 Alder Road'],
	['My name is Alice.', 'Alice'],
	['My budget is 350 euros.', '350'],
	['The parcel should go to Bob if I am out.', 'Bob'],
	['My customer number is 90417.', '90417'],
];

async function ask({ instructions, input, signal }) {
	const messages = [
		{ role: 'system', content: instructions },
		{ role: 'user', content: input },
	];
	const response = await fetch(`${OPENAI_BASE_URL}/chat/completions`, {
		method: 'POST',
		headers: { 'content-type': 'application/json', authorization: `Bearer ${OPENAI_API_KEY}` },
		body: JSON.stringify({ model: OPENAI_MODEL, messages, temperature: 0, max_tokens: 300 }),
		signal,
	});
	if (!response.ok) throw new Error(await response.text());
	return (await response.json()).choices[0].message.content;
}

const runtime = new Runtime();
const options = { runtime, timeoutMs: 600_000 };
const asked = path ? conversationsIn(path).flatMap(({ questions }) => questions) : [];
const stride = Math.floor(asked.length / users);

/** Five turns: two stated preferences among three questions, which state none. */
async function measureFacts() {
	const total = { preferences: 0, kept: 0, facts: 0, 'calls of no use': 0 };
	for (let user = 0; user < users; user++) {
		const own = asked.slice(user * stride, user * stride + 3);
		const preferences = own.slice(0, PREFERENCES_PER_CALL).map(({ evidence }) => evidence[0]);
		const { turn, scope, warnings } = openMemory(freshStore(), 'key', {
			...options,
			userKey: 'u',
			learn: ask,
		});
		for (const text of [
			...own.flatMap(({ question }, n) => [preferences[n] ?? [], question].flat()),
			'Thanks',
		]) {
			await turn(text, 'Noted.');
			await runtime.idle();
		}
		await turn('Bye', 'Bye');
		const facts = await factsOf(scope, scope.user);
		const quotes = facts.flatMap(({ sources }) => sources.map(({ quote }) => quote.toLowerCase()));
		for (const { text, sources } of facts) console.log(`  ${text} ← "${sources[0].quote}"`);
		for (const warning of warnings.slice(0, 1)) console.log(`  ${warning}`);
		total.preferences += preferences.length;
		total.kept += preferences.filter((said) =>
			quotes.some((quote) => said.toLowerCase().includes(quote)),
		).length;
		total.facts += facts.length;
		total['calls of no use'] += Number(warnings.length > 0);
	}
	return total;
}

/** Each planted detail is followed by small talk, until the summary covers them all. */
async function measureSummary() {
	const { turn, reports, load } = openMemory(freshStore(), 'key', {
		...options,
		summarize: ask,
		maxTokens: 400,
	});
	const smallTalk = asked.map(({ question }) => question);
	const texts = PLANTED.flatMap(([said], n) => [said, smallTalk[n]]);
	const isInView = async () =>
		(await load()).slice(1).some(({ content }) => content === PLANTED.at(-1)[0]);
	for (let n = 0; n < texts.length || (n < smallTalk.length && (await isInView())); n++) {
		await runtime.idle();
		await turn(texts[n] ?? smallTalk[n], 'Thank you, I have noted that.');
	}
	await runtime.idle();
	const { summary = '' } = reports.findLast(({ action }) => action === 'load');
	console.log(`  ${summary}`);
	return {
		planted: PLANTED.length,
		kept: PLANTED.filter(([, detail]) => summary.includes(detail)).length,
	};
}

console.table(await judgeUtterances(ask));
if (path) {
	console.log('Facts', await measureFacts());
	console.log('Summary', await measureSummary());
}
