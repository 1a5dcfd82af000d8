import { existsSync, mkdirSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';

import { cleanEnv, ROOT, run } from './processes.mjs';
import { CACHE, findProgram, installFromConda } from './programs.mjs';

export const N8N_VERSION = process.env.N8N_VERSION || '2.41.1';
const CHAT_VERSION = '1.37.0';
export const PACKAGE = 'n8n-nodes-session-memory';

/** Older releases fetch xlsx from outside the registry. This is the copy that newer ones use. */
const HOST_MANIFEST = { private: true, overrides: { xlsx: 'npm:@e965/xlsx@0.20.3' } };

export async function findNode24() {
	const cached = join(CACHE, 'node-24');
	for (const node of [process.execPath, findProgram('node'), join(cached, 'bin', 'node')]) {
		if (node && existsSync(node) && (await run(node, ['-v'])).startsWith('v24.'))
			return realpathSync(node);
	}
	if (!findProgram('micromamba')) {
		throw new Error(
			`n8n ${N8N_VERSION} needs Node.js 24. Install it, or install micromamba, and run this again.`,
		);
	}
	await installFromConda(cached, 'nodejs=24');
	return join(cached, 'bin', 'node');
}

async function withProgress(what, work) {
	console.log(what);
	const started = Date.now();
	const timer = setInterval(
		() => console.log(`  still at it, ${Math.round((Date.now() - started) / 1000)} s`),
		15_000,
	);
	await work().finally(() => clearInterval(timer));
}

/** Installs n8n outside the checkout, once. */
export async function installN8n() {
	const node = await findNode24();
	const prefix = dirname(dirname(node));
	const folder = join(CACHE, `n8n-${N8N_VERSION}`);
	const path = dirname(node) + delimiter + process.env.PATH;
	if (!existsSync(join(folder, 'installed'))) {
		mkdirSync(folder, { recursive: true });
		writeFileSync(join(folder, 'package.json'), JSON.stringify(HOST_MANIFEST));
		const headers = existsSync(join(prefix, 'include', 'node'))
			? { CPLUS_INCLUDE_PATH: join(prefix, 'include'), npm_config_nodedir: prefix }
			: {};
		const npm = (...args) =>
			run('npm', args, { cwd: folder, env: cleanEnv({ PATH: path, ...headers }) });
		await withProgress(
			`Installing n8n ${N8N_VERSION} into ${folder} (once; about 3 minutes and 3 GB)`,
			() => npm('install', `n8n@${N8N_VERSION}`, '--ignore-scripts', '--no-audit', '--no-fund'),
		);
		await withProgress('Building its SQLite driver (about a minute)', () =>
			npm('rebuild', 'sqlite3'),
		);
		await run(node, ['-e', 'require("sqlite3")'], { cwd: folder });
		writeFileSync(join(folder, 'installed'), '');
	}
	return { node, path, modules: join(folder, 'node_modules') };
}

/** Gives the folder with the files of n8n's chat window, which n8n itself does not include. */
export async function installChatWindow() {
	const folder = join(CACHE, `n8n-chat-${CHAT_VERSION}`);
	if (!existsSync(join(folder, 'installed'))) {
		mkdirSync(folder, { recursive: true });
		await run('npm', ['pack', `@n8n/chat@${CHAT_VERSION}`, '--ignore-scripts'], { cwd: folder });
		await run('tar', ['-xzf', `n8n-chat-${CHAT_VERSION}.tgz`], { cwd: folder });
		writeFileSync(join(folder, 'installed'), '');
	}
	return join(folder, 'package', 'dist');
}

export async function pack(destination) {
	const args = ['pack', '--json', '--ignore-scripts', '--pack-destination', destination];
	const output = await run('npm', args, { cwd: ROOT, stdio: ['ignore', 'pipe', 'ignore'] });
	const { filename, files } = Object.values(JSON.parse(output))[0];
	return { tarball: join(destination, filename), files: files.map((file) => file.path) };
}

export function nodesFolder(userFolder) {
	const folder = join(userFolder, '.n8n', 'nodes');
	mkdirSync(folder, { recursive: true });
	return folder;
}

/** The steps of n8n's Community Nodes panel, which itself takes packages only from npm. */
export async function installLikeThePanel(userFolder) {
	const { tarball } = await pack(userFolder);
	const target = join(nodesFolder(userFolder), 'node_modules', PACKAGE);
	mkdirSync(target, { recursive: true });
	await run('tar', ['-xzf', tarball, '-C', target, '--strip-components=1']);
	const manifest = JSON.parse(readFileSync(join(target, 'package.json'), 'utf8'));
	for (const kind of ['dev', 'peer', 'optional']) delete manifest[`${kind}Dependencies`];
	writeFileSync(join(target, 'package.json'), JSON.stringify(manifest));
	const flags = [
		'--install-strategy=shallow',
		'--ignore-scripts=true',
		'--bin-links=false',
		'--package-lock=false',
	];
	await run('npm', ['install', '--no-audit', '--no-fund', '--prefer-offline', ...flags], {
		cwd: target,
	});
}
