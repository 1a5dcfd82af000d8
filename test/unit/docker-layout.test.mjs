// n8n's image is installed by pnpm, so a community package sees few of the host's own packages.
import { cpSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';

import { expect, onTestFinished, test } from 'vitest';

import { nodesFolder, PACKAGE } from '../../scripts/lib/n8n-install.mjs';
import { cleanEnv, ROOT, run, scratchFolder } from '../../scripts/lib/processes.mjs';

const HOSTS_OWN = ['langchain', '@langchain/classic', '@n8n/ai-utilities', 'n8n-core', 'zod'];

/** As pnpm does it: a package's own dependencies lie beside its real place, out of sight. */
function link(names, folder) {
	for (const name of names) {
		const path = join(folder, 'node_modules', name);
		mkdirSync(dirname(path), { recursive: true });
		symlinkSync(join(ROOT, 'node_modules', name), path);
	}
}

test("every module loads, and a memory works, where none of the host's LangChain resolves", async () => {
	const folder = scratchFolder('pnpm');
	onTestFinished(() => rmSync(folder, { recursive: true }));
	const host = join(folder, 'n8n');
	const installed = join(nodesFolder(folder), 'node_modules', PACKAGE);
	for (const part of ['dist', 'package.json', 'scripts/lib/memory.mjs'])
		cpSync(join(ROOT, part), join(installed, part), { recursive: true });
	const { dependencies } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
	link(Object.keys(dependencies), installed);
	link(['n8n-workflow'], host);

	const files = readdirSync(join(installed, 'dist'), { recursive: true })
		// The page's script runs in the browser.
		.filter((name) => name.endsWith('.js') && !name.startsWith('page'))
		.map((name) => `./dist/${name}`);
	const lazy = files
		.flatMap((file) => [
			...readFileSync(join(installed, file), 'utf8').matchAll(
				/\b(?:require|import)\(["']([^."'][^"']*)/g,
			),
		])
		.map(([, name]) => name);
	const program = `
		const resolves = (name) => { try { return !!require.resolve(name); } catch { return false; } };
		for (const file of ${JSON.stringify(files)}) require(file);
		const { freshStore, openMemory } = require('./scripts/lib/memory.mjs');
		const { turn, load } = openMemory(freshStore(), 'key', { recall: true, maxTokens: 1000 });
		turn('q', 'a').then(() => load('q')).then((history) => console.log(JSON.stringify({
			ofHost: ${JSON.stringify(HOSTS_OWN)}.filter(resolves),
			missing: ${JSON.stringify([...new Set(lazy)])}.filter((name) => !resolves(name)),
			history: history.map((message) => [message.getType(), message.content]),
		})));`;
	const env = cleanEnv({ NODE_PATH: join(host, 'node_modules') });
	expect(JSON.parse(await run(process.execPath, ['-e', program], { cwd: installed, env }))).toEqual(
		{
			ofHost: [],
			missing: [],
			history: [
				['human', 'q'],
				['ai', 'a'],
			],
		},
	);
});
