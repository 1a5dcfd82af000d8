// What the package costs when n8n starts, and what it puts off until the first chat.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { ROOT, run } from '../../scripts/lib/processes.mjs';
import { median } from '../lib/measure.mjs';
import { megabytes, ms, report, table } from '../lib/report.mjs';

const { n8n } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));

const STEPS = {
	"At n8n's start: nodes and credentials": `for (const file of ${JSON.stringify([...n8n.nodes, ...n8n.credentials])})
		new (Object.values(require('./' + file))[0])()`,
	'With the first chat: LangChain and the core': "require('./dist/nodes/shared/memory/supply.js')",
	'With the first chat: the tokenizer':
		"await require('./dist/core/messages/tokens.js').countTokens('text')",
	'With the first use of a file':
		"require('./dist/nodes/shared/stores/file.js'); require('node:sqlite')",
	'With the first use of Postgres': "require('./dist/nodes/shared/stores/postgres.js')",
	'With the first use of Redis': "require('./dist/nodes/shared/stores/redis.js')",
	'With the first recall': "require('./dist/core/features/recall/index.js')",
};

const program = `(async () => {
	require('n8n-workflow');
	const used = () => (gc(), process.memoryUsage());
	const costs = [];
	for (const step of [${Object.values(STEPS).map((step) => `async () => { ${step} }`)}]) {
		const [before, start] = [used(), performance.now()];
		await step();
		const [took, after] = [performance.now() - start, used()];
		costs.push([took, after.heapUsed + after.external - before.heapUsed - before.external]);
	}
	console.log(JSON.stringify(costs));
})()`;

const runs = [];
while (runs.length < 11) {
	runs.push(
		JSON.parse(
			await run(process.execPath, ['--expose-gc', '--no-warnings', '-e', program], { cwd: ROOT }),
		),
	);
}
const cost = (step, kind) => median(runs.map((costs) => costs[step][kind]));
report({
	startup: table(
		['', 'Time', 'Memory'],
		Object.keys(STEPS).map((name, step) => [name, ms(cost(step, 0)), megabytes(cost(step, 1))]),
	),
});
