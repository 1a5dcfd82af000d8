// npm run bench -- [--docs] [part …]. With --docs, the tables that the manual has are replaced there.
import { readFileSync, writeFileSync } from 'node:fs';
import { cpus, totalmem } from 'node:os';
import { join } from 'node:path';

import { format, resolveConfig } from 'prettier';

import { installN8n, N8N_VERSION } from '../scripts/lib/n8n-install.mjs';
import { cleanEnv, ROOT, run } from '../scripts/lib/processes.mjs';

const PARTS = [
	'reply',
	'floor',
	'turn',
	'writes',
	'retention',
	'large',
	'throughput',
	'summary',
	'fold',
	'startup',
	'in-process',
	'recall',
	'recall-users',
	'recall-conversations',
	'recall-memory',
	'tokens',
	'list',
	'inbox',
	'event-loop',
	'erase',
	'many',
	'gate',
	'queue',
	'errors',
];
const MANUAL = join(ROOT, 'docs', 'performance.md');

const given = process.argv.slice(2);
const chosen = given.filter((argument) => argument !== '--docs');
const unknown = chosen.find((part) => !PARTS.includes(part));
if (unknown) throw new Error(`There is no part "${unknown}". Choose from: ${PARTS.join(', ')}.`);

async function publish(name, content) {
	const options = { ...(await resolveConfig(MANUAL)), parser: 'markdown' };
	const isChart = name.endsWith('.svg');
	if (!isChart) console.log(await format(content, options));
	if (!given.includes('--docs')) return;
	if (isChart) return writeFileSync(join(ROOT, 'docs', 'images', name), content);
	const place = new RegExp(`(?<=<!-- bench: ${name} -->)[^]*?(?=<!-- end -->)`);
	const manual = readFileSync(MANUAL, 'utf8');
	if (!place.test(manual)) return;
	writeFileSync(
		MANUAL,
		await format(
			manual.replace(place, () => `\n\n${content}\n\n`),
			options,
		),
	);
}

const { node, modules } = await installN8n();
const hardware = `${cpus().length} cores of an ${cpus()[0].model.trim()}, ${Math.round(totalmem() / 2 ** 30)} GB`;
await publish(
	'machine',
	`${hardware}. n8n ${N8N_VERSION} on Node.js ${(await run(node, ['-v'])).trim()}.`,
);

// Each part gets a fresh process of the Node.js that n8n runs on, and answers with one line of JSON.
for (const part of chosen.length > 0 ? chosen : PARTS) {
	console.log(`Measuring: ${part}\n`);
	const output = await run(node, ['--expose-gc', join(ROOT, 'bench', 'parts', `${part}.mjs`)], {
		env: cleanEnv({ BENCH_N8N_MODULES: modules }),
		stdio: ['ignore', 'pipe', 'inherit'],
	});
	const results = JSON.parse(output.trim().split('\n').at(-1));
	for (const [name, content] of Object.entries(results)) await publish(name, content);
}
