import { rootCertificates } from 'node:tls';

import { expect, test } from 'vitest';

import { postgresConfigFromUrl } from '#core/storage/postgres/config';
import { explainFailure } from '#core/storage/postgres/failures';
import { redisConfigFromUrl } from '#core/storage/redis/config';

const URL = 'postgresql://me:pw@db.example.com:6543/app';
const PLAIN = {
	host: 'db.example.com',
	port: 6543,
	user: 'me',
	password: 'pw',
	database: 'app',
	tls: 'prefer',
};

test.each([
	[URL, {}],
	[URL.replace('ql', ''), {}],
	[` "${URL}"\r\n`, {}],
	[`\uFEFF“${URL}”`, {}],
	[`DATABASE_URL='${URL}';`, {}],
	[`DATABASE_URL=${URL}\r\nADMIN=me@example.org`, {}],
	[`DATABASE_URL=${URL} ADMIN=me@example.org`, {}],
	[`DATABASE_URL="${URL}"ADMIN="me@example.org"`, {}],
	[`${URL} # ask me@example.org`, {}],
	[`psql "${URL}" -c "SELECT 'me@example.org'"`, {}],
	[`"${URL.replace('pw', 'p"w')}"`, { password: 'p"w' }],
	[URL.replace('app', 'caf%C3%A9#1/'), { database: 'café#1' }],
	[
		`psql '${URL}?sslmode=require&channel_binding=require'`,
		{ tls: 'verify-full', channelBinding: true },
	],
	[`${URL}?sslmode=no-verify&options=endpoint%3Dabc`, { tls: 'require', options: 'endpoint=abc' }],
	[`${URL}?sslmode=disable&application_name=a@b`, { tls: 'disable' }],
	[URL.replace('pw', 'p%40ss%2F%23'), { password: 'p@ss/#' }],
	[URL.replace('pw', 'p@s s/#?:100%'), { password: 'p@s s/#?:100%' }],
	[URL.replace('me', 'postgres.ref'), { user: 'postgres.ref' }],
	['postgres://me:pw@[::1]/app', { host: '::1', port: 5432 }],
	['jdbc:postgresql://db.example.com:6543/app?user=me&password=p@w', { password: 'p@w' }],
])('Postgres: %j', (url, differences) => {
	expect(postgresConfigFromUrl({ url })).toMatchObject({ ...PLAIN, ...differences });
});

test('a CA certificate turns on verification, however it was pasted', () => {
	const [pem] = rootCertificates;
	for (const caCertificate of [
		pem,
		pem.replaceAll('\n', ' '),
		pem.replaceAll('\n', '\r\n'),
		JSON.stringify(pem),
	]) {
		const { tls, ca } = postgresConfigFromUrl({ url: URL, caCertificate });
		expect(tls).toBe('verify-full');
		expect(ca.replace(/\s/g, '')).toEqual(pem.replace(/\s/g, ''));
	}
	expect(() => postgresConfigFromUrl({ url: URL, caCertificate: 'ca.pem' })).toThrow(
		'not a certificate',
	);
});

test.each([
	[
		'redis://cache.example.com',
		{ hosts: [{ host: 'cache.example.com', port: 6379 }], database: 0, tls: undefined },
	],
	[
		'rediss://default:pw@h:6380/2',
		{ user: 'default', password: 'pw', database: 2, tls: { rejectUnauthorized: true } },
	],
	[
		'redis-cli --tls -u redis://default:pw@h:6379',
		{ password: 'pw', tls: { rejectUnauthorized: true } },
	],
	['redis://h?password=p@w', { hosts: [{ host: 'h', port: 6379 }], password: 'p@w' }],
	['redis://pw@h', { user: undefined, password: 'pw' }],
	[
		'redis://:pw@a:1, b:2',
		{
			hosts: [
				{ host: 'a', port: 1 },
				{ host: 'b', port: 2 },
			],
		},
		'cluster',
	],
])('Redis: %j', (url, expected, mode = 'single') => {
	expect(redisConfigFromUrl({ url, mode })).toMatchObject(expected);
});

test.each([
	[postgresConfigFromUrl, 'mysql://me:hunter2@h/app', 'scheme'],
	[postgresConfigFromUrl, 'postgres://me:[YOUR-PASSWORD]@h/app', 'placeholder'],
	[postgresConfigFromUrl, 'postgres://me:hunter2@h:99999/app', 'host and port'],
	[postgresConfigFromUrl, 'postgres://me:hunter2/app', 'host and port'],
	[postgresConfigFromUrl, 'postgres://me:hunter2@h/app?sslmode=yes', 'sslmode'],
	...['\n', '\r\n', ' ', ''].map((between) => [
		postgresConfigFromUrl,
		`DATABASE_URL="postgres://me:hunter2@a/app"${between}DIRECT_URL="postgres://me:hunter2@b/app"`,
		'more than one URL',
	]),
	[redisConfigFromUrl, 'redis://:hunter2@a rediss://:hunter2@b', 'more than one URL'],
	[redisConfigFromUrl, 'https://hunter2.example.com', 'scheme'],
	[redisConfigFromUrl, 'redis://:hunter2@h/first', 'database'],
	[redisConfigFromUrl, 'redis://:hunter2@a,b', 'several hosts'],
])('a bad URL is refused without being quoted (%#)', (parse, url, cause) => {
	expect(() => parse({ url })).toThrow(cause);
	expect(() => parse({ url })).not.toThrow('hunter2');
});

test.each([
	['', undefined],
	['?sslmode=prefer', undefined],
	['?sslmode=disable', 'TLS off'],
	['?sslmode=require', 'TLS on'],
])('advice on a lost connection says of TLS what the URL does: %j', (query, said) => {
	const config = postgresConfigFromUrl({ url: URL + query });
	for (const cause of ['ETIMEDOUT', 'ECONNRESET']) {
		const { fix } = explainFailure(new Error(cause), config);
		expect(fix.includes('the port')).toBe(true);
		expect(/TLS o\w+/.exec(fix)?.[0]).toEqual(said);
	}
});
