// One load and save without n8n, its round trips, and the summary strategy's load.
import assert from 'node:assert/strict';

import { openMemory } from '../../scripts/lib/memory.mjs';
import { startProxy } from '../../scripts/lib/proxy.mjs';
import { fill } from '../../scripts/lib/turns.mjs';
import { inARow, interleave, median, time } from '../lib/measure.mjs';
import { commit, LASTING_STORES, newestOf, ourStore, ourTurn } from '../lib/ours.mjs';
import { bareTurn, langChainTurn } from '../lib/peers.mjs';
import { figure, ms, report, table, times } from '../lib/report.mjs';
import { startSessions } from '../lib/sessions.mjs';
import { exchange, message, textOfTokens } from '../lib/text.mjs';

const KEY = 'window';
const SUMMARY_SIZES = [100, 1000, 10_000, 100_000];
const OURS = 'This package';

const lengths = { [KEY]: 10_000, ...Object.fromEntries(SUMMARY_SIZES.map((size) => [size, size])) };
const sessions = await startSessions(lengths, { rows: 1_000_000, unindexedCopy: true });
const file = ourStore('file');
for (const [key, length] of Object.entries(lengths)) await fill(file, key, length / 2, exchange);

function sample(turn, store, tableName) {
	return async () => {
		const took = await inARow(() => {
			const texts = [message(), message()];
			return time(async () => assert.equal((await turn(KEY, ...texts)).length, 10));
		});
		if (store) assert.equal(await sessions.rewind(store, KEY, tableName), took.length * 2);
		return took;
	};
}

async function contendersOn(store) {
	if (store === 'file') return { [OURS]: sample(ourTurn(file)) };
	const config = sessions.configs[store];
	const plain = await langChainTurn(store, config, { tableName: 'plain' });
	return {
		[OURS]: sample(ourTurn(ourStore(store, config)), store),
		'The bare driver': sample(bareTurn(store, sessions), store),
		LangChain: sample(plain, store, 'plain'),
		...(store === 'postgres' && {
			'LangChain, with our index': sample(await langChainTurn(store, config), store),
		}),
	};
}

async function timeTurns(store) {
	const every = (name) => (name.startsWith('LangChain') ? 50 : 1);
	const samples = await interleave(await contendersOn(store), { rounds: 200, warmUp: 100, every });
	const ours = median(samples[OURS].flat());
	return Object.fromEntries(
		Object.entries(samples).map(([name, rounds]) => {
			const took = median(rounds.flat());
			return [name, name === OURS ? ms(took) : `${ms(took)} (${times(took / ours)})`];
		}),
	);
}

async function roundTrips(store, open) {
	if (store === 'file') return '';
	const proxy = await startProxy(sessions.configs[store]);
	const turn = await open(store, proxy.config);
	const counts = [];
	for (let count = 0; count < 5; count++) {
		proxy.roundTrips = 0;
		await turn(KEY, message(), message());
		counts.push(proxy.roundTrips);
	}
	await sessions.rewind(store, KEY);
	return median(counts);
}

/** With all but the newest turns folded, as in a session that has always had a summary. */
async function timeSummaryLoads(store) {
	const chats = ourStore(store, sessions.configs[store]);
	const contenders = {};
	for (const key of SUMMARY_SIZES.map(String)) {
		const [{ position: next }] = await newestOf(chats.session(key), 20);
		const summary = { value: Buffer.from(textOfTokens(300)), version: 'first', covers: { next } };
		await commit(chats.session(key), { put: { summary } });
		const load = () => openMemory(chats, key, { summarize: assert.fail }).load();
		contenders[key] = () => time(async () => assert.equal((await load()).length, 22));
	}
	const samples = await interleave(contenders, { rounds: 200, warmUp: 50 });
	return Object.values(samples).map(median).map(ms);
}

const turns = [];
const summaries = [];
for (const [store, name] of Object.entries(LASTING_STORES)) {
	turns.push({
		...(await timeTurns(store)),
		'Round trips, this package': await roundTrips(store, (...on) => ourTurn(ourStore(...on))),
		'Round trips, LangChain': await roundTrips(store, langChainTurn),
	});
	summaries.push([name, ...(await timeSummaryLoads(store))]);
}
await sessions.stop();

report({
	turn: table(
		['', ...Object.values(LASTING_STORES)],
		Object.keys(turns[1]).map((name) => [name, ...turns.map((column) => column[name] ?? '')]),
	),
	'summary load': table(['Messages in the session', ...SUMMARY_SIZES.map(figure)], summaries),
});
