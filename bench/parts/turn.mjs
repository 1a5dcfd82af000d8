// One load and save without n8n, its round trips, and the summary strategy's load.
import assert from 'node:assert/strict';

import { freshSession, openMemory } from '../../scripts/lib/memory.mjs';
import { startProxy } from '../../scripts/lib/proxy.mjs';
import { fill } from '../../scripts/lib/turns.mjs';
import { inARow, interleave, median, time } from '../lib/measure.mjs';
import { ourStore, ourTurn, STORES } from '../lib/ours.mjs';
import { bareTurn, langChainTurn } from '../lib/peers.mjs';
import { figure, ms, report, table, times } from '../lib/report.mjs';
import { startSessions } from '../lib/sessions.mjs';
import { exchange, message, textOfTokens } from '../lib/text.mjs';

const KEY = 'window';
const SUMMARY_SIZES = [100, 1000, 10_000, 100_000];

const lengths = { [KEY]: 10_000, ...Object.fromEntries(SUMMARY_SIZES.map((size) => [size, size])) };
const sessions = await startSessions(lengths, { rows: 1_000_000, unindexedCopy: true });

async function timeTurns(store) {
	const config = sessions.configs[store];

	const sample =
		(turn, tableName = 'chats') =>
		async () => {
			const took = await inARow(() => {
				const texts = [message(), message()];
				return time(async () => assert.equal((await turn(KEY, ...texts)).length, 10));
			});
			if (tableName) assert.equal(await sessions.rewind(store, KEY, tableName), took.length * 2);
			return took;
		};
	const inProcess = freshSession();
	await fill(inProcess, lengths[KEY] / 2, exchange);
	const contenders = {
		'This package': sample(ourTurn(ourStore(store, config))),
		'This package, on its in-process store': sample(ourTurn({ session: () => inProcess }), null),
		'The bare driver': sample(bareTurn(store, sessions)),
		LangChain: sample(await langChainTurn(store, config, { tableName: 'plain' }), 'plain'),
	};
	if (store === 'postgres') {
		contenders['LangChain, with our index'] = sample(await langChainTurn(store, config));
	}
	const every = (name) => (name.startsWith('LangChain') ? 20 : 1);
	const samples = await interleave(contenders, { rounds: 200, warmUp: 100, every });
	const medians = Object.entries(samples).map(([name, took]) => [name, median(took.flat())]);
	const { 'This package': ours, 'The bare driver': bare } = Object.fromEntries(medians);
	const shown = (name, took) => {
		if (name === 'This package') return `${ms(took)} (${times(took / bare)} bare)`;
		return name.startsWith('LangChain') ? `${ms(took)} (${times(took / ours)} ours)` : ms(took);
	};
	return Object.fromEntries(medians.map(([name, took]) => [name, shown(name, took)]));
}

async function roundTrips(store, open) {
	const proxy = await startProxy(sessions.configs[store]);
	const turn = await open(proxy.config);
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
	for (const size of SUMMARY_SIZES) {
		const session = chats.session(String(size));
		const [anchor] = (await session.tail(20)).entries;
		assert.ok(
			await session.saveSummary({
				id: 'first',
				text: textOfTokens(300),
				folded: size - 20,
				anchor,
			}),
		);
		const { load } = openMemory(session, { summarize: assert.fail });
		contenders[size] = () => time(async () => assert.equal((await load()).length, 22));
	}
	return Object.values(await interleave(contenders, { rounds: 200, warmUp: 50 }))
		.map(median)
		.map(ms);
}

const turns = [];
const summaries = [];
for (const [store, name] of Object.entries(STORES)) {
	turns.push({
		...(await timeTurns(store)),
		'Round trips, this package': await roundTrips(store, (config) =>
			ourTurn(ourStore(store, config)),
		),
		'Round trips, LangChain': await roundTrips(store, (config) => langChainTurn(store, config)),
	});
	summaries.push([name, ...(await timeSummaryLoads(store))]);
}
await sessions.stop();

report({
	turn: table(
		['', ...Object.values(STORES)],
		Object.keys(turns[0]).map((name) => [name, ...turns.map((column) => column[name] ?? '')]),
	),
	'summary load': table(['Messages in the session', ...SUMMARY_SIZES.map(figure)], summaries),
});
