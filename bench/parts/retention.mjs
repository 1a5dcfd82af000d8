// A save in a session that has reached its Max Stored Turns.
import assert from 'node:assert/strict';

import { openMemory } from '../../scripts/lib/memory.mjs';
import { fill } from '../../scripts/lib/turns.mjs';
import { interleave, median, time } from '../lib/measure.mjs';
import { LASTING_STORES, newestOf, ourStore } from '../lib/ours.mjs';
import { figure, ms, report, table } from '../lib/report.mjs';
import { startSessions } from '../lib/sessions.mjs';
import { exchange, message } from '../lib/text.mjs';

const CAPS = [100, 1000, 10_000];

const lengths = Object.fromEntries(CAPS.map((cap) => [cap, cap * 2]));
const sessions = await startSessions(lengths, { rows: 200_000 });

const rows = [];
for (const [store, name] of Object.entries(LASTING_STORES)) {
	const chats = ourStore(store, sessions.configs[store]);
	if (store === 'file') for (const cap of CAPS) await fill(chats, `${cap}`, cap, exchange);
	const save = (cap) => () =>
		time(() => openMemory(chats, `${cap}`, { maxTurns: cap }).save(message(), message()));
	const contenders = Object.fromEntries(CAPS.map((cap) => [cap, save(cap)]));
	const samples = await interleave(contenders, { rounds: 90, warmUp: 30 });
	for (const cap of CAPS) {
		assert.equal((await newestOf(chats.session(`${cap}`), cap * 3)).length, cap * 2);
	}
	rows.push([name, ...Object.values(samples).map(median).map(ms)]);
}
await sessions.stop();

report({ retention: table(['Max Stored Turns', ...CAPS.map(figure)], rows) });
