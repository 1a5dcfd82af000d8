import { cpSync, existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';

import { expect, onTestFinished, test } from 'vitest';

import { nodesFolder, pack, PACKAGE } from '../../scripts/lib/n8n-install.mjs';
import { ROOT, run, scratchFolder } from '../../scripts/lib/processes.mjs';
import { installByHand } from '../support/by-hand.mjs';

async function gitUrl(userFolder) {
	// A repository of the working tree, so that the test covers what is not committed yet.
	const repository = join(userFolder, 'repository');
	const files = (
		await run('git', ['ls-files', '-z', '-co', '--exclude-standard'], { cwd: ROOT })
	).split('\0');
	for (const file of files.filter((name) => name && existsSync(join(ROOT, name))))
		cpSync(join(ROOT, file), join(repository, file));
	const git = (...args) =>
		run('git', ['-c', 'user.name=test', '-c', 'user.email=test@example.com', ...args], {
			cwd: repository,
		});
	await git('init');
	await git('add', '.');
	await git('commit', '-m', 'Test');
	return `git+file://${repository}`;
}

// restart.test.mjs runs the packed file in n8n, after the same command.
test(
	'a git URL installs the very files that the packed file has',
	{ timeout: 600_000 },
	async () => {
		const folder = scratchFolder('git-url');
		onTestFinished(() => rmSync(folder, { recursive: true }));
		await installByHand(folder, await gitUrl(folder));
		const installed = join(nodesFolder(folder), 'node_modules', PACKAGE);
		const { files } = await pack(folder);
		const isSame = (file) =>
			readFileSync(join(installed, file)).equals(readFileSync(join(ROOT, file)));
		expect(files).toContain('dist/page/inbox.js');
		expect(files.filter((file) => !isSame(file))).toEqual([]);
	},
);
