import { cpSync, existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { expect, test } from 'vitest';

import { nodesFolder } from '../../scripts/lib/n8n-install.mjs';
import { startN8n } from '../../scripts/lib/n8n.mjs';
import { ROOT, run } from '../../scripts/lib/processes.mjs';
import { useN8n } from '../support/n8n.mjs';

/** Every other end-to-end test runs on the package from `npm pack`. */
async function installFromGit(userFolder) {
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

	const cwd = nodesFolder(userFolder);
	writeFileSync(join(cwd, 'package.json'), '{ "private": true }');
	await run('npm', ['install', '--prefer-offline', `git+file://${repository}`], { cwd });
}

const n8n = useN8n(() => startN8n({ install: installFromGit }));

test.each(['windowBufferMemory', 'summaryBufferMemory', 'postgresMemory', 'redisMemory'])(
	'installed from a git URL, %s remembers',
	async (type) => {
		const bot = await n8n.bot(n8n.memory(type));
		await bot.say('git', 'My name is Alice');
		expect(await bot.run({ user: 'git', text: 'What is my name?' })).toEqual([
			{ output: 'You said your name is Alice.' },
		]);
	},
);
