import { existsSync, readdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';

import { cleanEnv, isRoot, run } from './processes.mjs';

export const CACHE =
	process.env.SESSION_MEMORY_CACHE ??
	join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'n8n-nodes-session-memory');

const PACKAGES = {
	initdb: { debian: 'postgresql', conda: 'postgresql' },
	'redis-server': { debian: 'redis-server', conda: 'redis-server' },
	pgbouncer: { debian: 'pgbouncer', conda: 'pgbouncer' },
	sshd: { debian: 'openssh-server', conda: 'openssh' },
	openssl: { debian: 'openssl', conda: 'openssl' },
	chromium: { debian: 'chromium', aliases: ['google-chrome', 'chromium-browser'] },
	WebKitWebDriver: { debian: 'webkit2gtk-driver' },
	Xvfb: { debian: 'xvfb' },
};

function foldersFor(name) {
	const debian = '/usr/lib/postgresql';
	const postgres = existsSync(debian) ? readdirSync(debian).map((v) => join(debian, v, 'bin')) : [];
	return [...postgres, ...process.env.PATH.split(delimiter), '/usr/sbin', join(CACHE, name, 'bin')];
}

export function findProgram(name) {
	const names = [name, ...(PACKAGES[name]?.aliases ?? [])];
	return names
		.flatMap((candidate) => foldersFor(name).map((folder) => join(folder, candidate)))
		.find((path) => existsSync(path));
}

export async function installFromConda(folder, spec) {
	console.log(`Installing ${spec} from conda-forge into ${folder}`);
	await run('micromamba', ['create', '-y', '-q', '-p', folder, '-c', 'conda-forge', spec]);
}

/** The path of a program, which is installed first if it is missing. */
export async function requireProgram(name) {
	if (findProgram(name)) return findProgram(name);
	const { debian, conda } = PACKAGES[name];
	if (isRoot && findProgram('apt-get')) {
		console.log(`Installing ${debian} from Debian`);
		const env = cleanEnv({ DEBIAN_FRONTEND: 'noninteractive' });
		await run('apt-get', ['update'], { env });
		await run('apt-get', ['install', '-y', '--no-install-recommends', debian], { env });
	} else if (conda && findProgram('micromamba')) {
		await installFromConda(join(CACHE, name), conda);
	}
	if (findProgram(name)) return findProgram(name);
	throw new Error(`${name} is missing. Install it, as with "sudo apt-get install ${debian}".`);
}

export async function requireAllPrograms() {
	for (const name of Object.keys(PACKAGES)) await requireProgram(name);
}
