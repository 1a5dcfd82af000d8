// People plant secrets, among random trims, expiries, edits, forgettings and erasures. No model may get
// another person's secret or a forgotten one, and the store may hold none that has gone.
// Each message that was acknowledged is stored once, until the ledger allows it to go.
import { describe, expect, test } from 'vitest';

import { BACKENDS, closing } from '../support/backends.mjs';
import { STEPS } from '../support/secrets/steps.mjs';
import { World } from '../support/secrets/world.mjs';

const STEPS_IN_A_RUN = 150;
/** The store in process is the quickest, so it tries the most. SEEDS=500 tries more on each. */
const seedsFor = (store) => Number(process.env.SEEDS ?? (store === 'in process' ? 8 : 1));

describe.each(BACKENDS)('%s', (store, open) => {
	const seeds = Array.from({ length: seedsFor(store) }, (_, n) => 7919 * (n + 1) + store.length);

	test.each(seeds)('seed %i keeps every secret', async (seed) => {
		const world = new World(closing(open()), seed);
		const done = [];
		while (done.length < STEPS_IN_A_RUN) {
			const step = world.pick(STEPS);
			done.push(step.name);
			await step(world);
			await world.takeStock();
			world.ledger.checkBytes(await world.backend.dump());
			const after = `step ${done.length}, after ${done.slice(-4).join(', ')}`;
			expect([...new Set(world.ledger.violations)], after).toEqual([]);
		}
		// A memory that shows nothing would keep every secret too.
		expect(world.recalled).toBeGreaterThan(10);
	});
});
