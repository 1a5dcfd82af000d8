// Runs Vitest on the Node.js that n8n runs on. File storage needs its SQLite.
// Without arguments it runs every test, and the linters beside them.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';

import { findNode24, installN8n } from './lib/n8n-install.mjs';
import { ROOT } from './lib/processes.mjs';
import { requireAllPrograms } from './lib/programs.mjs';

const node = await findNode24();
const given = process.argv.slice(2);

async function passes(command, args) {
	const [code] = await once(spawn(command, args, { cwd: ROOT, stdio: 'inherit' }), 'exit');
	return code === 0;
}

const vitest = (args) =>
	passes(node, [join(ROOT, 'node_modules', 'vitest', 'vitest.mjs'), 'run', ...args]);

async function runLane(parts) {
	const results = [];
	for (const part of parts) {
		const started = performance.now();
		const passed = await (part === 'lint'
			? passes('npm', ['run', 'lint'])
			: vitest(['--project', part]));
		results.push({ part, passed, seconds: Math.round((performance.now() - started) / 1000) });
	}
	return results;
}

/** Three lanes keep two cores busy, because each spends part of its time waiting. */
async function everythingPasses() {
	// Here, because the lanes would otherwise install the same things at once.
	await requireAllPrograms();
	await installN8n();
	const lanes = await Promise.all([
		// The linters come last, when the end-to-end tests leave a core free.
		runLane(['stores', 'features', 'lint']),
		runLane(['e2e']),
		runLane(['unit', 'instances']),
	]);
	// The lanes' output is interleaved, so a failure may have scrolled away.
	console.table(lanes.flat());
	return lanes.flat().every(({ passed }) => passed);
}

process.exitCode = (await (given.length > 0 ? vitest(given) : everythingPasses())) ? 0 : 1;
