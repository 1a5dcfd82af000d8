// The memory's own models in a real n8n, against stand-ins that fail as the real services do.
import { expect, test } from 'vitest';

import { scriptedReply } from '../../scripts/lib/model/script.mjs';
import { words } from '../../scripts/lib/turns.mjs';
import { aiNode, embeddingsModel, openAiModel } from '../../scripts/lib/workflows.mjs';
import { logOf, questions, useN8n } from '../support/n8n.mjs';

const n8n = useN8n();

const warningsOf = async (bot) =>
	logOf(await bot.execution())
		.flatMap((run) => run.warnings ?? [])
		.join('\n');
const summarizerDoes = (answer) =>
	(n8n.model.reply = (request) =>
		request.model === 'summarizer' ? answer(request) : { text: 'ok' });

test('a Summary Model that is overloaded gets two requests, for all chats, and then a rest', async () => {
	summarizerDoes(() => Promise.reject(Object.assign(new Error('overloaded'), { status: 503 })));
	const retrying = openAiModel('Summarizer', n8n.openAi, 'summarizer');
	retrying.parameters.options = {};
	const memory = n8n.memory('summaryBufferMemory', { maxTokenLimit: 250 });
	const bot = await n8n.bot(undefined, {
		subNodes: [
			[memory, 'ai_memory'],
			[retrying, 'ai_languageModel', 'Memory'],
		],
	});
	for (const text of ['T1', 'T2', 'T3'])
		for (const user of 'abc') await bot.say(user, words(text, 110));
	expect(n8n.summaryCalls()).toHaveLength(2);
	expect(await warningsOf(bot)).toMatch(
		/summary was not updated.*The first turn after \d+ seconds/,
	);
});

test("a facts call that outlasts its execution does not stay running in the model's log", async () => {
	let answer;
	const held = new Promise((resolve) => (answer = resolve));
	const hasAsked = () => expect.poll(n8n.summaryCalls).toHaveLength(1);
	n8n.model.reply = async (request) => {
		if (request.model === 'summarizer') await held;
		else if (n8n.asked().length === 6) await hasAsked();
		return scriptedReply(request);
	};
	const options = { userKey: '={{ $json.user }}', facts: true };
	const bot = await n8n.bot(n8n.memory('windowBufferMemory', { sessionTTL: 0, options }));
	for (const text of ['I live in Lyon', ...Array(5).fill('hello')]) await bot.say('ann', text);
	const { runData } = await bot.execution();
	expect(runData.Summarizer.map(({ executionStatus }) => executionStatus)).toEqual(['success']);
	answer();
	await expect.poll(async () => questions(await bot.say('ann', 'q'))[0]).toContain('Lives in Lyon');
});

test('Ollama gets every turn of a long chat, in pieces that fit its Context Length', async () => {
	const credentials = await n8n.api.credential('ollamaApi', { baseUrl: n8n.model.url });
	const ollama = aiNode(
		'Ollama',
		'lmChatOllama',
		1,
		{ model: 'summarizer', options: { numCtx: 1500 } },
		{ credentials },
	);
	summarizerDoes(() => ({ text: 'hm </think>SUMMARY' }));
	const memory = n8n.memory('summaryBufferMemory', { maxTokenLimit: 4000 });
	const bot = await n8n.bot(undefined, {
		subNodes: [
			[memory, 'ai_memory'],
			[ollama, 'ai_languageModel', 'Memory'],
		],
	});
	for (let n = 1; n <= 12; n++) await bot.say('ann', words(`T${n}`, 500));
	const read = n8n.summaryCalls().flatMap(({ messages }) => messages.at(-1).text.match(/T\d+/g));
	expect(read.slice(0, 4)).toEqual(['T1', 'T2', 'T3', 'T4']);
	expect(questions(n8n.asked().at(-1))[0]).toMatch(/\]\nSUMMARY$/);
});

test('a server that ignores the encoding format gets the fix named, and works with it', async () => {
	n8n.model.ignoresEncoding = true;
	const botWith = (options) => {
		const embeddings = embeddingsModel('Embeddings', n8n.openAi);
		embeddings.parameters.options = options;
		const memory = n8n.memory('windowBufferMemory', {
			options: { recall: true, recallByMeaning: true },
		});
		return n8n.bot(memory, { subNodes: [[embeddings, 'ai_embedding', 'Memory']] });
	};
	const warnings = [];
	for (const options of [{}, { encodingFormat: 'float' }]) {
		const bot = await botWith(options);
		for (const text of ['my parrot is green', 'which parrot?']) await bot.say('ann', text);
		warnings.push(await warningsOf(bot));
	}
	expect(warnings).toEqual([expect.stringMatching(/words only.*Encoding Format/), '']);
});
