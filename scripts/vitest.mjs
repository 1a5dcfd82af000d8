// Runs Vitest on the Node.js that n8n runs on. File storage needs its SQLite.
// Without arguments it runs every test, and the linters beside them.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';

import { findNode24, installN8n } from './lib/n8n-install.mjs';
import { ROOT, start } from './lib/processes.mjs';
import { requireAllPrograms } from './lib/programs.mjs';

const node = await findNode24();
const given = process.argv.slice(2);

const VITEST = [join(ROOT, 'node_modules', 'vitest', 'vitest.mjs'), 'run'];
/** Enough for the report with which Vitest or a linter ends. */
const REPORT_LINES = 80;

async function vitestPasses(args) {
	const [code] = await once(
		spawn(node, [...VITEST, ...args], { cwd: ROOT, stdio: 'inherit' }),
		'exit',
	);
	return code === 0;
}

async function runPart(part) {
	const started = performance.now();
	const [command, ...args] =
		part === 'lint' ? ['npm', 'run', 'lint'] : [node, ...VITEST, '--project', part];
	const { child, output } = start(command, args, {
		cwd: ROOT,
		env: process.env,
		stdio: ['ignore', 'pipe', 'pipe'],
	});
	child.stdout.pipe(process.stdout);
	child.stderr.pipe(process.stderr);
	const [code] = await once(child, 'close');
	const seconds = Math.round((performance.now() - started) / 1000);
	return { part, passed: code === 0, seconds, output: output() };
}

async function runLane(parts) {
	const results = [];
	for (const part of parts) results.push(await runPart(part));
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
	const results = lanes.flat();
	const failed = results.filter(({ passed }) => !passed);
	// The lanes' output is interleaved, and a CI log may keep only its end, so each failure is shown again.
	for (const { part, output } of failed)
		console.log(`\n${part} failed:\n${output.split('\n').slice(-REPORT_LINES).join('\n')}`);
	console.table(results, ['part', 'passed', 'seconds']);
	return failed.length === 0;
}

process.exitCode = (await (given.length > 0 ? vitestPasses(given) : everythingPasses())) ? 0 : 1;
