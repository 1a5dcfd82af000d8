// People who talk to a bot that has facts and recall on, on a new store and worker for each test.
import { beforeEach } from 'vitest';

import { arrive } from '#core/features/gate/arrive';
import { awaitDeparture } from '#core/features/gate/wait';
import { eraseUser } from '#core/operations/erase';
import { getConversation } from '#core/operations/get';
import { factsOf } from '#core/operations/user-facts';
import { Runtime } from '#core/index';
import { openMemory } from '../../scripts/lib/memory.mjs';
import { scriptedFacts } from '../../scripts/lib/model/facts.mjs';
import { textOf } from '../../scripts/lib/validity.mjs';
import { closing } from './backends.mjs';

export const DAY = 86_400;

export function usePeople(openBackend) {
	const bot = {
		/** Ann is speaking, unless `userKey` says otherwise. */
		open(key, options = {}) {
			const { store = bot.backend.chats } = options;
			const learn = async (request) => (bot.readings.push(request), await bot.learn(request));
			const all = { userKey: 'ann', runtime: bot.runtime, recall: true, learn, ...options };
			return (bot.last = openMemory(store, key, all));
		},
		scope: (key, options) => bot.open(key, options).scope,

		/** The agent answers after the calls that its load began, so that they never race with its save. */
		async say(key, texts, options) {
			const idle = () => bot.runtime.idle();
			for (const text of [texts].flat()) {
				await bot.open(key, options).turn(text, options?.reply ?? 'ok', idle);
				await idle();
			}
		},

		/** Says things, and then enough for the model to have read them. */
		teach: (key, texts, options) => bot.say(key, [texts, Array(6).fill('hello')].flat(), options),

		/** What the model is given, as text. */
		async shown(key, question, options) {
			const view = await bot.open(key, options).load(question);
			await bot.runtime.idle();
			return view.map(textOf).join('\n');
		},

		/** Messages as [User Key, text] reach the gate, and leave it as one burst. */
		async burst(key, messages, options) {
			let waiter;
			for (const [userKey, text] of messages)
				waiter = await arrive(bot.scope(key, { ...options, userKey }), { text, fields: {} });
			return await awaitDeparture(bot.last.scope, waiter, { quietMs: 0, maxWaitMs: 0 });
		},

		facts: (userKey = 'ann') => factsOf(bot.scope('any', { userKey }), bot.last.scope.user),
		known: async (userKey) => (await bot.facts(userKey)).map(({ text }) => text),
		erase: (userKey = 'ann', options, variables) =>
			eraseUser(bot.scope('any', { userKey, ...options }), bot.last.scope.user, variables),
		get: (key) => getConversation(bot.scope(key), { limit: 99, end: 'newest', withTools: true }),
		stored: async (key) => (await bot.get(key)).messages.map(({ text }) => text),

		async bytes() {
			await bot.runtime.idle();
			await bot.backend.sweep();
			return await bot.backend.dump();
		},
	};
	beforeEach(() => {
		Object.assign(bot, { backend: closing(openBackend()), runtime: new Runtime(), readings: [] });
		bot.learn = ({ input }) => JSON.stringify(scriptedFacts(input));
		return () => bot.runtime.idle();
	});
	return bot;
}
