import { chownSync, copyFileSync, chmodSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

import pg from 'pg';

import {
	freePort,
	isListening,
	isRoot,
	LOOPBACK,
	run,
	scratchFolder,
	start,
	waitFor,
} from './processes.mjs';
import { requireProgram } from './programs.mjs';

const NOBODY = 65534;

/** Postgres and PgBouncer refuse to run as root. */
export const unprivileged = isRoot ? { uid: NOBODY, gid: NOBODY } : {};

export function handOver(path) {
	if (isRoot) chownSync(path, NOBODY, NOBODY);
	return path;
}

/** A throwaway server that can be halted and started again on the same port and data. */
export async function throwaway({ name, folder, launch, isReady, signal }) {
	let program;
	const server = {
		get pid() {
			return program.child.pid;
		},
		async resume() {
			program = launch();
			await waitFor(name, isReady, { program });
		},
		halt: (how = signal) => program.stop(how),
		async stop() {
			await server.halt();
			rmSync(folder, { recursive: true, force: true });
		},
	};
	await server.resume();
	return server;
}

export async function sql(config, text, values) {
	const client = new pg.Client(config);
	await client.connect();
	return (await client.query(text, values).finally(() => client.end())).rows;
}

export async function startPostgres({ tls, settings = {}, hba } = {}) {
	const initdb = await requireProgram('initdb');
	const folder = handOver(scratchFolder('postgres'));
	const data = join(folder, 'data');
	const password = 'pg s3cret/#@%';
	const config = {
		host: LOOPBACK,
		port: await freePort(),
		user: 'postgres',
		password,
		database: 'postgres',
	};
	writeFileSync(join(folder, 'password'), password);
	const options = { ...unprivileged, cwd: folder };
	const auth = ['-U', 'postgres', '-A', 'scram-sha-256', `--pwfile=${folder}/password`];
	await run(initdb, ['-D', data, '-E', 'UTF8', '--locale=C', '--no-sync', ...auth], options);
	if (hba) writeFileSync(join(data, 'pg_hba.conf'), hba);
	for (const [from, to] of tls
		? [
				[tls.certFile, 'server.crt'],
				[tls.keyFile, 'server.key'],
			]
		: []) {
		copyFileSync(from, join(data, to));
		chmodSync(handOver(join(data, to)), 0o600);
	}
	const all = {
		listen_addresses: LOOPBACK,
		port: config.port,
		unix_socket_directories: '',
		max_connections: 300,
		ssl: !!tls,
		...settings,
	};
	const args = Object.entries(all).flatMap(([name, value]) => ['-c', `${name}=${value}`]);
	const ssl = tls && { rejectUnauthorized: false };
	const server = await throwaway({
		name: 'Postgres',
		folder,
		launch: () => start(join(dirname(initdb), 'postgres'), ['-D', data, ...args], options),
		isReady: () => sql({ ...config, ssl }, 'SELECT 1'),
		signal: 'SIGINT',
	});
	return Object.assign(server, { config });
}

export async function startRedis({ lines = [], tls, sentinel, password = 'redis-s3cret' } = {}) {
	const program = await requireProgram('redis-server');
	const folder = scratchFolder('redis');
	const port = await freePort();
	const listening = tls
		? [
				'port 0',
				`tls-port ${port}`,
				`tls-cert-file ${tls.certFile}`,
				`tls-key-file ${tls.keyFile}`,
				'tls-auth-clients no',
			]
		: [`port ${port}`];
	const own = sentinel ? [] : ['save ""', `masterauth ${password}`];
	const file = join(folder, 'redis.conf');
	writeFileSync(
		file,
		[
			`bind ${LOOPBACK}`,
			`dir ${folder}`,
			`requirepass ${password}`,
			...listening,
			...own,
			...lines,
			'',
		].join('\n'),
	);
	const server = await throwaway({
		name: 'Redis',
		folder,
		launch: () => start(program, [file, ...(sentinel ? ['--sentinel'] : [])]),
		isReady: () => isListening(port),
	});
	return Object.assign(server, { config: { host: LOOPBACK, port, password } });
}
