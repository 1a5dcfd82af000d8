// A whole reply without n8n, in the order in which the nodes make it, for counting what it costs.
import assert from 'node:assert/strict';
import { createHash, randomUUID } from 'node:crypto';

import { arrive } from '#core/features/gate/arrive';
import { beginAnswer } from '#core/features/gate/lease';
import { passReply } from '#core/features/gate/reply';
import { awaitDeparture } from '#core/features/gate/wait';
import { Runtime } from '#core/runtime/runtime';
import { openMemory } from './memory.mjs';
import { scriptedFacts } from './model/facts.mjs';

/** As a real model's vectors, these do not compress. */
function denseVector(text) {
	const bytes = createHash('shake256', { outputLength: 1536 }).update(text).digest();
	return Array.from(bytes, (byte) => byte - 127.5);
}

const embedder = {
	describe: async () => 'dense',
	embedQuestion: async (text) => denseVector(text),
	embedPassages: async (texts) => texts.map(denseVector),
};

const WINDOW = {};
const WORDS = { recall: true };
const EMBEDDINGS = { ...WORDS, embedder };
const ALL_BUT_GATE = {
	...EMBEDDINGS,
	userKey: 'ann',
	maxTurns: 100,
	summarize: async ({ input }) => input.slice(-1200),
	learn: async ({ input }) => JSON.stringify(scriptedFacts(input)),
};

export const SETUPS = {
	'A window': WINDOW,
	'With Recall by words': WORDS,
	'With embeddings too': EMBEDDINGS,
	'With facts, a summary and Max Stored Turns too': ALL_BUT_GATE,
	'With both Message Gates too': { ...ALL_BUT_GATE, hasGate: true },
};

/** Holds jobs back while the user waits, so that their round trips can be told apart. */
class PatientRuntime extends Runtime {
	start(id, kind, work) {
		return super.start(id, kind, async () => (await this.held, await work()));
	}

	async whileUserWaits(work) {
		let release;
		this.held = new Promise((resolve) => (release = resolve));
		await work().finally(release);
	}
}

/**
 * Returns a function that makes one reply, and counts its round trips at the store's proxy. In `waited`,
 * requests that run side by side count once, provided that the proxy has some latency.
 */
export function replier(store, proxy, key, { hasGate, ...options }) {
	const runtime = new PatientRuntime();
	const open = (more) => openMemory(store, key, { ...options, runtime, ...more });

	async function passGate(text) {
		const { scope } = open();
		const waiter = await arrive(scope, { text, fields: {}, messageId: randomUUID() });
		const { ticket } = await awaitDeparture(scope, waiter, { quietMs: 0, maxWaitMs: 0 });
		return ticket;
	}

	return async (question, answer) => {
		const start = proxy.roundTrips;
		let waited = 0;
		let ticket, agent, takingUp;
		const waitingFor = async (work) => {
			await runtime.whileUserWaits(async () => {
				const before = proxy.depth;
				await work();
				waited += proxy.depth - before;
			});
			await runtime.idle();
		};
		await waitingFor(async () => {
			ticket = hasGate && (await passGate(question));
			agent = open({ bursts: ticket ? [ticket] : [] });
			takingUp = ticket && beginAnswer(agent.scope, ticket);
			await agent.load(question);
		});
		await waitingFor(async () => {
			await agent.save(question, answer);
			await agent.memory.close();
			if (!ticket) return;
			await takingUp;
			const verdict = await passReply(open().scope, { texts: [answer], tickets: [ticket] });
			assert.equal(verdict.exit, 'ready');
		});
		const { warnings, reports } = agent;
		const { recalledTurns } = reports.find(({ action }) => action === 'load');
		return { trips: proxy.roundTrips - start, waited, recalledTurns, warnings };
	};
}
