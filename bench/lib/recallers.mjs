// Ways to put questions to a history. Each takes one, and gives a function from a question to the
// texts that the model gets.
import { setTimeout as sleep } from 'node:timers/promises';

import { upkeepDone } from '#core/features/recall/index';
import { importMessages } from '#core/operations/import';
import { countTokens } from '#core/messages/tokens';
import { Runtime } from '#core/runtime/runtime';
import { BY_USER } from '../../scripts/lib/bot.mjs';
import { freshStore, openMemory } from '../../scripts/lib/memory.mjs';
import { startPostgres } from '../../scripts/lib/servers.mjs';
import { openPostgres } from '../../scripts/lib/stores.mjs';
import { embeddingsModel, ourNode } from '../../scripts/lib/workflows.mjs';
import { startBots } from './bots.mjs';

const MAX_FAILURES = 20;

let failures = 0;

/** A question is asked again until it is answered with no warning, so that no figure is of words alone. */
function noteWarning(warning) {
	if (warning.includes('so far')) return;
	if (++failures > MAX_FAILURES) throw new Error(warning);
	console.error(warning);
}

/** Stores each list of messages with Import, as a conversation of its own if there is a User Key. */
async function importAll(store, { key, userKey, sessions }, embedder) {
	for (const [number, messages] of sessions.entries()) {
		const options = { userKey, recall: true, embedder };
		const { scope } = openMemory(store, userKey ? `${key} ${number}` : key, options);
		await importMessages(scope, messages);
	}
}

/**
 * With a model, Import is given it if `atImport`. `turns` are taken before the first question, and
 * nothing is embedded after them. Without `turns`, the model catches up in full.
 */
export function withoutN8n({ embedder, atImport, turns } = {}) {
	async function take(history) {
		const [store, runtime] = [freshStore(), new Runtime()];
		const { key, userKey } = history;
		async function askOnce(question, model) {
			const options = { turns: 0, recall: true, embedder: model, userKey, runtime };
			const { load, scope, warnings } = openMemory(store, key, options);
			const view = await load(question);
			await upkeepDone(scope);
			return { texts: view.map(({ content }) => content), warnings };
		}
		async function ask(question, model, isExpected = () => false) {
			for (;;) {
				const { texts, warnings } = await askOnce(question, model);
				const warning = warnings.find((each) => !isExpected(each));
				if (!warning) return texts;
				noteWarning(warning);
			}
		}
		await importAll(store, history, atImport ? embedder : undefined);
		await ask('Hello');
		if (turns === undefined) {
			await ask('Hello', embedder);
			return (question) => ask(question, embedder);
		}
		for (let turn = 0; turn < turns; turn++) await askOnce('Hello', embedder);
		const embedPassages = () =>
			Promise.reject(Object.assign(new Error('stopped'), { status: 429 }));
		const isBacklog = (warning) => /by meaning has read/.test(warning);
		return (question) => ask(question, { ...embedder, embedPassages }, isBacklog);
	}
	return { take, stop() {} };
}

/** Whole messages, nearest first, until the tokens are spent. It pays for no date, speaker or heading. */
export function plainVectorSearch(embedder, tokens = 1500) {
	const dot = (one, other) => one.reduce((sum, value, at) => sum + value * other[at], 0);
	async function take({ sessions }) {
		const texts = sessions.flat().map(({ content }) => content);
		const vectors = [];
		for (let at = 0; at < texts.length; at += 64)
			vectors.push(...(await embedder.embedPassages(texts.slice(at, at + 64))));
		const lengths = vectors.map((vector) => Math.sqrt(dot(vector, vector)));
		return async (question) => {
			const asked = await embedder.embedQuestion(question);
			const cosines = vectors.map((vector, at) => dot(vector, asked) / lengths[at]);
			const given = [];
			let room = tokens;
			for (const at of [...texts.keys()].sort((a, b) => cosines[b] - cosines[a]).slice(0, 200)) {
				const cost = await countTokens(texts[at]);
				if (cost > room) continue;
				room -= cost;
				given.push(texts[at]);
			}
			return given;
		};
	}
	return { take, stop() {} };
}

/** A Postgres Memory node that only reads, with n8n's Embeddings OpenAI node. */
export async function inN8n({ url, model }) {
	const [postgres, bots] = await Promise.all([startPostgres(), startBots(() => ({ text: 'ok' }))]);
	const stores = openPostgres(postgres.config);
	const options = {
		recall: true,
		recallByMeaning: !!model,
		access: 'readOnly',
		userKey: '={{ $json.person }}',
	};
	const parameters = { ...BY_USER, tableName: 'chats', contextWindowLength: 0, options };
	const credentials = await bots.api.credential('postgres', postgres.config);
	const subNodes = [
		[ourNode('Memory', 'postgresMemory', parameters, { credentials }), 'ai_memory'],
	];
	if (model) {
		const endpoint = await bots.api.credential('openAiApi', { apiKey: 'none', url });
		subNodes.push([embeddingsModel('Embeddings', endpoint, model), 'ai_embedding', 'Memory']);
	}
	const bot = await bots.publish(subNodes);
	let largest = 0;
	async function ask(key, person, question) {
		for (;;) {
			const { requests } = await bot.ask(key, question, { person });
			const { text, runData } = await bot.execution();
			largest = Math.max(largest, Buffer.byteLength(text));
			const { warnings = [] } = runData.Memory[0].data.ai_memory[0][0].json;
			if (warnings.length === 0) return requests[0].messages.slice(0, -1).map(({ text }) => text);
			noteWarning(warnings[0]);
			await sleep(1000);
		}
	}
	async function take(history) {
		const { key, userKey } = history;
		await importAll(stores.chats, history);
		await ask(key, userKey, 'Hello');
		// The last batch of an adopted history is embedded after the last warning about it.
		if (model) await sleep(3000);
		return (question) => ask(key, userKey, question);
	}
	async function stop() {
		console.log(`The largest execution had ${largest} bytes of data.`);
		await Promise.all([bots.stop(), stores.close()]);
		await postgres.stop();
	}
	return { take, stop };
}
