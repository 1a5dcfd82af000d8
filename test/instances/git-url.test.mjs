import { cpSync, existsSync } from 'node:fs';
import { join } from 'node:path';

import { ROOT, run } from '../../scripts/lib/processes.mjs';
import { testInstall } from '../support/by-hand.mjs';
import { NO_EDITOR } from '../support/quick-n8n.mjs';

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

testInstall(gitUrl, NO_EDITOR);
