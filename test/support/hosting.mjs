import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { dirname, join } from 'node:path';

import { Redis } from 'ioredis';

import {
	freePort,
	isListening,
	isRoot,
	LOOPBACK,
	run,
	scratchFolder,
	start,
	waitFor,
} from '../../scripts/lib/processes.mjs';
import { requireProgram } from '../../scripts/lib/programs.mjs';
import { handOver, startRedis, throwaway, unprivileged } from '../../scripts/lib/servers.mjs';

/** A private certificate authority, and a certificate from it for 127.0.0.1 only. */
export async function makeCertificates() {
	const openssl = await requireProgram('openssl');
	const cwd = scratchFolder('tls');
	const create = (args) =>
		run(openssl, `req -x509 -newkey rsa:2048 -nodes -days 2 ${args}`.split(' '), { cwd });
	await create('-subj /CN=test-ca -keyout ca.key -out ca.crt');
	await create(
		`-subj /CN=server -keyout server.key -out server.crt -CA ca.crt -CAkey ca.key -addext subjectAltName=IP:${LOOPBACK} -addext basicConstraints=CA:FALSE`,
	);
	return {
		ca: readFileSync(join(cwd, 'ca.crt'), 'utf8'),
		certFile: join(cwd, 'server.crt'),
		keyFile: join(cwd, 'server.key'),
		stop: () => rmSync(cwd, { recursive: true }),
	};
}

export async function startPgBouncer(postgres) {
	const program = await requireProgram('pgbouncer');
	const folder = handOver(scratchFolder('pgbouncer'));
	const port = await freePort();
	writeFileSync(join(folder, 'users'), `"${postgres.user}" "${postgres.password}"\n`);
	const settings = `[databases]
* = host=${LOOPBACK} port=${postgres.port}
[pgbouncer]
listen_addr = ${LOOPBACK}
listen_port = ${port}
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users
pool_mode = transaction
default_pool_size = 4
`;
	writeFileSync(join(folder, 'pgbouncer.ini'), settings);
	const launch = () => start(program, ['pgbouncer.ini'], { ...unprivileged, cwd: folder });
	const server = await throwaway({
		name: 'PgBouncer',
		folder,
		launch,
		isReady: () => isListening(port),
		signal: 'SIGQUIT',
	});
	return Object.assign(server, { config: { ...postgres, port } });
}

/** OpenSSH with a key of its own, which may do nothing but forward to loopback. */
export async function startSshServer() {
	const program = await requireProgram('sshd');
	const keygen = join(dirname(program), '..', 'bin', 'ssh-keygen');
	const folder = scratchFolder('sshd');
	const sshPort = await freePort();
	const passphrase = 'key-s3cret';
	await run(keygen, ['-q', '-t', 'ed25519', '-N', '', '-f', join(folder, 'host')]);
	await run(keygen, ['-q', '-t', 'ed25519', '-N', passphrase, '-f', join(folder, 'user')]);
	if (isRoot) mkdirSync('/run/sshd', { recursive: true });
	const settings = [
		`ListenAddress=${LOOPBACK}:${sshPort}`,
		`HostKey=${folder}/host`,
		`AuthorizedKeysFile=${folder}/user.pub`,
		`PermitOpen=${LOOPBACK}:*`,
		'MaxSessions=0',
		'PasswordAuthentication=no',
		'KbdInteractiveAuthentication=no',
		'StrictModes=no',
		'PidFile=none',
	];
	const launch = () =>
		start(program, ['-D', '-e', '-f', '/dev/null', ...settings.map((s) => `-o${s}`)]);
	const server = await throwaway({
		name: 'sshd',
		folder,
		launch,
		isReady: () => isListening(sshPort),
	});
	const privateKey = readFileSync(join(folder, 'user'), 'utf8');
	const fields = {
		sshTunnel: true,
		sshAuthenticateWith: 'privateKey',
		sshHost: LOOPBACK,
		sshPort,
		sshUser: userInfo().username,
		privateKey,
		passphrase,
	};
	return Object.assign(server, { fields });
}

export async function redisCommand(config, ...command) {
	const client = new Redis({ ...config, retryStrategy: null }).on('error', () => {});
	return await client.call(...command).finally(() => client.disconnect());
}

function group(servers, rest) {
	const hosts = rest.entry.map(({ config }) => `${config.host}:${config.port}`).join(',');
	const url = `redis://:${servers[0].config.password}@${hosts}`;
	return { url, servers, stop: () => Promise.all(servers.map((server) => server.stop())), ...rest };
}

export async function startRedisCluster() {
	const servers = [];
	const buses = [];
	for (const [first, last] of [
		[0, 5000],
		[5001, 11000],
		[11001, 16383],
	]) {
		buses.push(await freePort());
		const server = await startRedis({
			lines: ['cluster-enabled yes', `cluster-port ${buses.at(-1)}`],
		});
		servers.push(server);
		await redisCommand(server.config, 'cluster', 'addslotsrange', first, last);
		await redisCommand(
			server.config,
			'cluster',
			'meet',
			LOOPBACK,
			servers[0].config.port,
			buses[0],
		);
	}
	for (const { config } of servers) {
		await waitFor('the cluster', async () =>
			(await redisCommand(config, 'cluster', 'info')).includes('state:ok'),
		);
	}
	return group(servers, { entry: servers });
}

export async function startRedisSentinel() {
	const primary = await startRedis({ lines: ['repl-diskless-sync-delay 0'] });
	const { port, password } = primary.config;
	const replica = await startRedis({ lines: [`replicaof ${LOOPBACK} ${port}`] });
	await waitFor('the replica', async () =>
		(await redisCommand(replica.config, 'info')).includes('link_status:up'),
	);
	const lines = [
		`monitor chats ${LOOPBACK} ${port} 1`,
		`auth-pass chats ${password}`,
		'down-after-milliseconds chats 1000',
	].map((line) => `sentinel ${line}`);
	const sentinel = await startRedis({ sentinel: true, password: 'sentinel-s3cret', lines });
	await waitFor('Sentinel', async () =>
		(await redisCommand(sentinel.config, 'sentinel', 'replicas', 'chats')).flat().includes('ok'),
	);
	const fields = {
		mode: 'sentinel',
		sentinelName: 'chats',
		sentinelPassword: sentinel.config.password,
	};
	return group([primary, replica, sentinel], { entry: [sentinel], primary, replica, fields });
}
