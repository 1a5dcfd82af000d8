import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const LOOPBACK = '127.0.0.1';
export const isRoot = process.getuid?.() === 0;

const children = new Set();
process.on('exit', () => children.forEach((child) => child.kill('SIGKILL')));

export function scratchFolder(name) {
	return mkdtempSync(join(tmpdir(), `session-memory-${name}-`));
}

/** Without what `npm run` passes down, which would carry this checkout's settings elsewhere. */
export function cleanEnv(extra = {}) {
	const inherited =
		/^(npm_(package|lifecycle|config_(ignore_scripts|local_prefix))|NODE_ENV|VITEST|TEST$)/;
	const kept = Object.entries(process.env).filter(([name]) => !inherited.test(name));
	return { ...Object.fromEntries(kept), ...extra };
}

/** Starts a program that ends, at the latest, with this process. */
export function start(command, args, options = {}) {
	const child = spawn(command, args, { env: cleanEnv(), stdio: 'pipe', ...options });
	children.add(child);
	let output = '';
	for (const stream of [child.stdout, child.stderr]) {
		stream?.on('data', (data) => (output = (output + data).slice(-200_000)));
	}
	const exited = new Promise((resolve) => {
		child.once('exit', (code) => resolve(code));
		child.once('error', (error) => resolve((output += error.message)));
	}).finally(() => children.delete(child));
	return {
		child,
		exited,
		output: () => output,
		isRunning: () => children.has(child),
		async stop(signal = 'SIGTERM') {
			child.kill(signal);
			const force = setTimeout(() => child.kill('SIGKILL'), 15_000);
			await exited;
			clearTimeout(force);
		},
	};
}

/** Runs a program to its end, and gives its output. */
export async function run(command, args, options) {
	const program = start(command, args, options);
	const [code] = await once(program.child, 'close');
	if (code !== 0) throw new Error(`${command} ${args.join(' ')} failed:\n${program.output()}`);
	return program.output();
}

/** Asks again until `check` gives something true. */
export async function waitFor(what, check, { timeoutMs = 30_000, program } = {}) {
	const deadline = performance.now() + timeoutMs;
	let problem = '';
	while (performance.now() < deadline && program?.isRunning() !== false) {
		try {
			const result = await check();
			if (result) return result;
		} catch (error) {
			problem = error.message;
		}
		await sleep(50);
	}
	throw new Error(`Gave up waiting for ${what}. ${problem}\n${program?.output() ?? ''}`);
}

export async function listen(server, port = 0) {
	await once(server.listen(port, LOOPBACK), 'listening');
	return server.address().port;
}

export async function freePort() {
	const server = createServer();
	const port = await listen(server);
	await once(server.close(), 'close');
	return port;
}

export async function isListening(port) {
	const socket = connect(port, LOOPBACK);
	await once(socket, 'connect');
	socket.destroy();
	return true;
}
