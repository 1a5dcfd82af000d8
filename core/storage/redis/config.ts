import { MemoryError } from '../../util/errors';
import { readCaCertificate } from '../network/pem';
import { badUrl, type Host, parseConnectionUrl } from '../network/url';

export type RedisMode = 'single' | 'cluster' | 'sentinel';

export interface RedisConfig {
	mode: RedisMode;
	hosts: [Host, ...Host[]];
	database: number;
	user?: string;
	password?: string;
	tls?: { rejectUnauthorized: boolean; ca?: string };
	sentinel?: { name: string; password?: string };
}

export interface RedisUrlFields {
	url: string;
	mode?: RedisMode;
	sentinelName?: string;
	sentinelPassword?: string;
	caCertificate?: string;
	allowUnauthorizedCerts?: boolean;
}

const EXAMPLE = 'redis://user:password@host:6379/0, or rediss://… for TLS';

export function redisConfigFromUrl(fields: RedisUrlFields): RedisConfig {
	const { mode = 'single' } = fields;
	const { scheme, user, password, hosts, path, query } = parseConnectionUrl(fields.url, {
		schemes: /rediss?|valkeys?/,
		defaultPort: mode === 'sentinel' ? 26379 : 6379,
		example: EXAMPLE,
	});
	const database = path || query.get('db') || '0';
	if (!/^\d+$/.test(database)) throw badUrl('has a database that is not a number', EXAMPLE);
	if (mode === 'cluster' && Number(database) !== 0) {
		throw badUrl(
			'names a database, but a Cluster has only database 0',
			'redis://host1:6379,host2:6379',
		);
	}
	if (mode === 'single' && hosts.length > 1) {
		throw new MemoryError(
			'The connection URL names several hosts',
			'Set Deployment to Cluster or Sentinel, or name one host.',
		);
	}
	const name = fields.sentinelName?.trim() || 'mymaster';
	const ca = readCaCertificate(fields.caCertificate);
	// Upstash shows `redis-cli --tls -u redis://…`.
	const usesTls = /^(rediss|valkeys)$/.test(scheme) || /\s--tls\b/.test(fields.url) || !!ca;
	return {
		mode,
		hosts,
		database: Number(database),
		// As redis-cli reads it, redis://secret@host gives only a password.
		user: password ? user : undefined,
		password: password || user || query.get('password') || undefined,
		tls: usesTls ? { rejectUnauthorized: !fields.allowUnauthorizedCerts, ca } : undefined,
		sentinel: mode === 'sentinel' ? { name, password: fields.sentinelPassword } : undefined,
	};
}
