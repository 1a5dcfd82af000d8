// The first release, built from this repository's history, to run beside the present code.
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';

import { ROOT, run } from './processes.mjs';
import { CACHE } from './programs.mjs';

const RELEASED = '2305c8c';

function linkModules(folder) {
	rmSync(join(folder, 'node_modules'), { force: true });
	symlinkSync(join(ROOT, 'node_modules'), join(folder, 'node_modules'));
}

/** Gives its folder. It needs a clone with the whole history, and uses this checkout's packages. */
export async function releasedBuild() {
	const folder = join(CACHE, `released-${RELEASED}`);
	if (!existsSync(folder)) {
		mkdirSync(CACHE, { recursive: true });
		const draft = mkdtempSync(`${folder}-`);
		const archive = join(draft, 'source.tar');
		await run('git', ['archive', '--output', archive, RELEASED], { cwd: ROOT });
		await run('tar', ['-xf', archive], { cwd: draft });
		linkModules(draft);
		const tsc = join(ROOT, 'node_modules', 'typescript', 'bin', 'tsc');
		await run(process.execPath, [tsc, '--noCheck'], { cwd: draft });
		renameSync(draft, folder);
	}
	linkModules(folder);
	return folder;
}

/** Its own helpers: `openMemory(session)`, `OPEN` for its stores, `fill(session)` and the like. */
export async function loadReleased() {
	const require = createRequire(join(await releasedBuild(), 'package.json'));
	return Object.assign(
		{ ...require('./dist/core/features/variables/variables.js') },
		...['memory', 'stores', 'turns'].map((name) => require(`./scripts/lib/${name}.mjs`)),
	);
}
