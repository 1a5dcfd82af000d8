// The README's install by hand. Every other end-to-end test installs as the panel does.
import { expect, test } from 'vitest';

import { nodesFolder } from '../../scripts/lib/n8n-install.mjs';
import { startN8n } from '../../scripts/lib/n8n.mjs';
import { run } from '../../scripts/lib/processes.mjs';
import { unique } from './backends.mjs';
import { useN8n } from './n8n.mjs';

export async function installByHand(userFolder, source) {
	const flags = ['--prefer-offline', '--no-audit', '--no-fund'];
	const args = ['install', ...flags, '--prefix', nodesFolder(userFolder), source];
	await run('npm', args, { cwd: userFolder });
}

/** An n8n with what `makeSource(folder)` names installed, and the tests that each memory works there. */
export function testInstall(makeSource, env) {
	const install = async (userFolder) => installByHand(userFolder, await makeSource(userFolder));
	const n8n = useN8n(() => startN8n({ install, env }));

	test.each(['windowBufferMemory', 'summaryBufferMemory', 'postgresMemory', 'redisMemory'])(
		'%s remembers after an install by hand',
		async (type) => {
			const bot = await n8n.bot(n8n.memory(type));
			const user = unique();
			await bot.say(user, 'My name is Alice');
			expect(await bot.run({ user, text: 'What is my name?' })).toEqual([
				{ output: 'You said your name is Alice.' },
			]);
		},
	);
	return n8n;
}
