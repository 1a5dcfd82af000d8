// What summarising costs over 200 turns at a limit of 2000, beside LangChain's two summarisers.
import { setTimeout as sleep } from 'node:timers/promises';

import { AIMessage, HumanMessage } from '@langchain/core/messages';
import { summarizationMiddleware } from 'langchain';
import { LRUCache } from 'lru-cache';

import { askChatModel } from '#core/models/chat-model';
import { countTokens as ourCount } from '#core/messages/tokens';
import { freshStore, openMemory } from '../../scripts/lib/memory.mjs';
import { tokensOf } from '../../scripts/lib/validity.mjs';
import { interleave, sum, time } from '../lib/measure.mjs';
import { fromN8n, MEMORY_KEYS } from '../lib/peers.mjs';
import { figure, ms, report, table } from '../lib/report.mjs';
import { countTokens, textOfTokens } from '../lib/text.mjs';

const TURNS = 200;
const LIMIT = 2000;
const LATENCY_MS = 200;

const { SimpleChatModel } = fromN8n('@langchain/core/language_models/chat_models');
const { ConversationSummaryBufferMemory } = fromN8n('@langchain/classic/memory');

class Summarizer extends SimpleChatModel {
	sent = [];

	counts = new LRUCache({ max: 1000, memoMethod: countTokens });

	// LangChain's own would download its tables, and spend minutes on counting the same lines again.
	getNumTokens = async (text) => sum(text.split('\n').map((line) => this.counts.memo(line) + 1));

	_llmType() {
		return 'scripted';
	}

	async _call(messages) {
		this.sent.push(messages);
		return await sleep(LATENCY_MS, textOfTokens(250));
	}
}

/** Each gives a function that makes one turn, and that gives what the agent's model saw. */
const CONTENDERS = {
	'This package'(model) {
		const chats = freshStore();
		const options = {
			maxTokens: LIMIT,
			summarize: (request) => askChatModel(model, request).then(({ text }) => text),
		};
		return (input, output, answer) => openMemory(chats, 'key', options).turn(input, output, answer);
	},

	ConversationSummaryBufferMemory(llm) {
		const memory = new ConversationSummaryBufferMemory({
			...MEMORY_KEYS,
			llm,
			maxTokenLimit: LIMIT,
		});
		return async (input, output, answer) => {
			const { chat_history } = await memory.loadMemoryVariables({});
			const view = [...chat_history];
			await answer();
			await memory.saveContext({ input }, { output });
			return view;
		};
	},

	// Its hook is called directly, so that it is not charged for LangGraph's own time.
	summarizationMiddleware(model) {
		const { beforeModel } = summarizationMiddleware({
			model,
			trigger: { tokens: LIMIT },
			keep: { tokens: LIMIT / 2 },
			tokenCounter: tokensOf,
		});
		let messages = [];
		return async (input, output, answer) => {
			messages.push(new HumanMessage(input));
			messages = (await beforeModel({ messages }, { context: {} }))?.messages.slice(1) ?? messages;
			const view = messages.slice(0, -1);
			await answer();
			messages.push(new AIMessage(output));
			return view;
		};
	},
};

// No contender pays for loading a tokenizer.
await ourCount('warm');
tokensOf([]);

const models = {};
const contenders = Object.entries(CONTENDERS).map(([name, open]) => {
	const turn = open((models[name] = new Summarizer({})));
	const sample = async () => {
		const texts = [textOfTokens(56), textOfTokens(116)];
		let view, answering;
		const answer = async () => (answering = await time(() => sleep(LATENCY_MS)));
		const took = await time(async () => (view = await turn(...texts, answer)));
		return { added: took - answering, view };
	};
	return [name, sample];
});
const samples = await interleave(Object.fromEntries(contenders), { rounds: TURNS, warmUp: 0 });

report({
	summary: table(
		[
			'',
			'Summary calls',
			'Tokens sent to the summariser',
			'Time added to a reply, mean',
			'Largest history, in tokens',
		],
		Object.entries(samples).map(([name, turns]) => [
			name,
			models[name].sent.length,
			figure(sum(models[name].sent.map(tokensOf))),
			ms(sum(turns.map(({ added }) => added)) / TURNS),
			figure(Math.max(...turns.map(({ view }) => tokensOf(view)))),
		]),
	),
});
