import { generateKeyPairSync } from 'node:crypto';
import { connect } from 'node:net';

import ssh2 from 'ssh2';
import { beforeAll, expect, inject, test } from 'vitest';

import { freePort, listen, LOOPBACK } from '../../scripts/lib/processes.mjs';
import { sql, startPostgres, startRedis } from '../../scripts/lib/servers.mjs';
import { closing, unique } from '../support/backends.mjs';
import {
	makeCertificates,
	redisCommand,
	startPgBouncer,
	startRedisCluster,
	startRedisSentinel,
	startSshServer,
} from '../support/hosting.mjs';
import { questions, useN8n } from '../support/n8n.mjs';

const n8n = useN8n();
const pg = inject('postgres');
const redis = inject('redis');
const PG_URL = 'sessionMemoryPostgresApi';
const REDIS_URL = 'sessionMemoryRedisApi';
let tls, pgTls, redisTls, bouncer, ssh, sshByPassword, cluster, sentinel, closedPort;

const pgUrl = ({ host, port, password }, query = '') =>
	` "postgres://postgres:${encodeURIComponent(password)}@${host}:${port}/postgres${query}" `;
const redisUrl = ({ host, port, password }, scheme = 'redis') =>
	`${scheme}://default:${password}@${host}:${port}`;

/** OpenSSH checks passwords only against the system's accounts, so ssh2's server does this one. */
async function startPasswordSsh() {
	const { privateKey } = generateKeyPairSync('rsa', {
		modulusLength: 2048,
		privateKeyEncoding: { type: 'pkcs1', format: 'pem' },
		publicKeyEncoding: { type: 'pkcs1', format: 'pem' },
	});
	const server = new ssh2.Server({ hostKeys: [privateKey] }, (client) => {
		client.on('error', () => {});
		client.on('authentication', (login) =>
			login.password === 'ssh-s3cret' ? login.accept() : login.reject(),
		);
		client.on('tcpip', (accept) => {
			const channel = accept();
			channel.pipe(connect(pg.port, LOOPBACK).on('error', () => {})).pipe(channel);
		});
	});
	const fields = {
		sshTunnel: true,
		sshAuthenticateWith: 'password',
		sshHost: LOOPBACK,
		sshPort: await listen(server),
		sshUser: 'bot',
		sshPassword: 'ssh-s3cret',
	};
	return { fields, stop: () => void server.close() };
}

beforeAll(async () => {
	tls = closing(await makeCertificates());
	pgTls = closing(
		await startPostgres({ tls, hba: `hostssl all all ${LOOPBACK}/32 scram-sha-256\n` }),
	).config;
	redisTls = closing(await startRedis({ tls })).config;
	bouncer = closing(await startPgBouncer(pg)).config;
	ssh = closing(await startSshServer()).fields;
	sshByPassword = closing(await startPasswordSsh()).fields;
	cluster = closing(await startRedisCluster());
	sentinel = closing(await startRedisSentinel());
	closedPort = await freePort();
	await redisCommand(
		redis,
		'acl',
		'setuser',
		'bot',
		'on',
		'>acl-s3cret',
		'~chat:*',
		'+@all',
		'-@dangerous',
	);
});

async function botWith(type, data, parameters) {
	const credentials = await n8n.api.credential(type, data);
	const memory = n8n.memory(/postgres/i.test(type) ? 'postgresMemory' : 'redisMemory', {
		authentication: type.endsWith('Api') ? 'url' : 'standard',
		...parameters,
	});
	return {
		...(await n8n.bot({ ...memory, credentials })),
		credential: { ...credentials[type], type, data },
	};
}

const pressTest = (credentials) => n8n.api.rest('POST', 'credentials/test', { credentials });

test.each([
	['PgBouncer in transaction mode', 'postgres', () => bouncer],
	['SSL Allow, without TLS', 'postgres', () => ({ ...pg, ssl: 'allow' })],
	['SSL Allow, with TLS', 'postgres', () => ({ ...pgTls, ssl: 'allow' })],
	['Ignore SSL Issues', 'postgres', () => ({ ...pgTls, allowUnauthorizedCerts: true })],
	[
		'an SSH key pasted on one line, and TLS inside',
		'postgres',
		() => ({
			...pgTls,
			allowUnauthorizedCerts: true,
			...ssh,
			privateKey: ssh.privateKey.replaceAll('\n', ' '),
		}),
	],
	['an SSH password', 'postgres', () => ({ ...pg, port: closedPort, ...sshByPassword })],
	['a URL', PG_URL, () => ({ url: pgUrl(bouncer) })],
	[
		'a URL and a private CA',
		PG_URL,
		() => ({
			url: pgUrl(pgTls, '?sslmode=require&channel_binding=require'),
			caCertificate: tls.ca,
		}),
	],
	['an ACL user', 'redis', () => ({ ...redis, user: 'bot', password: 'acl-s3cret' })],
	[
		'TLS without verification',
		'redis',
		() => ({ ...redisTls, ssl: true, disableTlsVerification: true }),
	],
	[
		'a URL and a private CA',
		REDIS_URL,
		() => ({ url: redisUrl(redisTls, 'rediss'), caCertificate: tls.ca }),
	],
	['a Cluster', REDIS_URL, () => ({ url: cluster.url, mode: 'cluster' })],
	['Sentinel', REDIS_URL, () => ({ url: sentinel.url, ...sentinel.fields })],
])('remembers through %s (%s)', async (_name, type, data) => {
	const bot = await botWith(type, data());
	const user = unique();
	await bot.say(user, 'one');
	expect(questions(await bot.say(user, 'two'))).toEqual(['one', 'two']);
	if (type.endsWith('Api')) expect(await pressTest(bot.credential)).toMatchObject({ status: 'OK' });
});

test.each([
	['the user name or the password', 'postgres', () => ({ ...pg, password: 'wrong-s3cret' })],
	[
		'the user name or the password',
		PG_URL,
		() => ({ url: pgUrl({ ...bouncer, password: 'wrong-s3cret' }) }),
	],
	['no database named', 'postgres', () => ({ ...pg, database: 'missing' })],
	['nothing answers on that host and port', 'postgres', () => ({ ...pg, port: closedPort })],
	['the port', 'postgres', () => ({ ...pg, port: redis.port })],
	['does not offer TLS', 'postgres', () => ({ ...pg, ssl: 'require' })],
	['without TLS', 'postgres', () => pgTls],
	['could not be verified', 'postgres', () => ({ ...pgTls, ssl: 'require' })],
	[
		'another host name',
		PG_URL,
		() => ({ url: pgUrl({ ...pgTls, host: 'localhost' }), caCertificate: tls.ca }),
	],
	[
		'log in to the SSH server',
		'postgres',
		() => ({ ...pg, ...sshByPassword, sshPassword: 'wrong-s3cret' }),
	],
	['reach the SSH server', 'postgres', () => ({ ...pg, ...ssh, sshPort: closedPort })],
	['could not connect to Postgres', 'postgres', () => ({ ...pg, ...ssh, port: closedPort })],
	['the user name or the password', 'redis', () => ({ ...redis, password: 'wrong-s3cret' })],
	['the user name or the password', 'redis', () => ({ ...redis, password: '' })],
	[
		'the user name or the password',
		REDIS_URL,
		() => ({ url: cluster.url.replace('redis-', 'wrong-'), mode: 'cluster' }),
	],
	[
		'the Sentinel Password',
		REDIS_URL,
		() => ({ url: sentinel.url, ...sentinel.fields, sentinelPassword: 'wrong-s3cret' }),
	],
	['no database number 99', 'redis', () => ({ ...redis, database: 99 })],
	[
		'nothing answers on that host and port',
		REDIS_URL,
		() => ({ url: redisUrl({ ...redis, port: closedPort }) }),
	],
	['the port', 'redis', () => ({ ...redis, port: pg.port })],
	['has TLS on', 'redis', () => ({ ...redis, ssl: true })],
	['has TLS off', 'redis', () => redisTls],
	['could not be verified', 'redis', () => ({ ...redisTls, ssl: true })],
	['not a Cluster', REDIS_URL, () => ({ url: redisUrl(redis), mode: 'cluster' })],
])(
	'the error says "%s" (%s), on the memory node and without a secret',
	async (cause, type, data) => {
		const bot = await botWith(type, data());
		expect(await bot.fail({ user: 'u', text: 'q' })).toMatch(new RegExp(`^Memory: .*${cause}`));
		const { text, runData } = await bot.execution();
		expect(text.includes('s3cret')).toBe(false);
		expect(runData.Memory[0].executionStatus).toBe('error');
		expect(n8n.model.requests).toEqual([]);
		if (type.endsWith('Api'))
			expect(await pressTest(bot.credential)).toEqual({
				status: 'Error',
				message: expect.stringContaining(cause),
			});
	},
);

test('a changed credential takes effect, database number included', async () => {
	const bot = await botWith('redis', { ...redis, database: 3 });
	const user = unique();
	await bot.say(user, 'one');
	const { id, name, type } = bot.credential;
	await n8n.api.rest('PATCH', `credentials/${id}`, { name, type, data: { ...redis, database: 4 } });
	expect(questions(await bot.say(user, 'two'))).toEqual(['two']);
	expect(
		await Promise.all([3, 4].map((db) => redisCommand({ ...redis, db }, 'llen', `chat:${user}`))),
	).toEqual([2, 2]);
});

test('maximum connections holds across 100 executions, failing ones too', async () => {
	const database = unique();
	await sql(pg, `CREATE DATABASE ${database}`);
	const bot = await botWith('postgres', { ...pg, database, maxConnections: 2 });
	n8n.model.reply = ({ messages }) =>
		messages.at(-1).text === 'fail' ? Promise.reject(new Error('failed')) : { text: 'ok' };
	for (let batch = 0; batch < 4; batch++) {
		const replies = await Promise.all(
			Array.from({ length: 25 }, (_, n) => bot.post({ user: n, text: n % 5 ? 'q' : 'fail' })),
		);
		expect(replies.filter(({ status }) => status === 200)).toHaveLength(20);
	}
	expect(
		(await sql(pg, 'SELECT FROM pg_stat_activity WHERE datname = $1', [database])).length,
	).toBeOneOf([1, 2]);
});
