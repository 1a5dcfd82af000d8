import type { Duplex } from 'node:stream';

import { readCaCertificate } from '../network/pem';
import { badUrl, parseConnectionUrl } from '../network/url';

/** `prefer` encrypts when the server can, `require` always; neither checks the certificate. */
export type TlsMode = 'disable' | 'prefer' | 'require' | 'verify-ca' | 'verify-full';

export interface Tunnel {
	/** Tells tunnels apart when pools are shared. */
	settings: unknown;
	open(host: string, port: number): Promise<Duplex>;
}

export interface PostgresConfig {
	host: string;
	port: number;
	database: string;
	user: string;
	password: string;
	maxConnections: number;
	tls: TlsMode;
	ca?: string;
	options?: string;
	channelBinding?: boolean;
	tunnel?: Tunnel;
}

export interface PostgresUrlFields {
	url: string;
	caCertificate?: string;
	allowUnauthorizedCerts?: boolean;
	maxConnections?: number;
}

const URL_FORM = {
	schemes: /postgres(?:ql)?/,
	defaultPort: 5432,
	example: 'postgresql://user:password@host:5432/database',
};

// As in node-postgres, and unlike psql, "require" checks the certificate.
const SSL_MODES = new Map<string, TlsMode>([
	['disable', 'disable'],
	['false', 'disable'],
	['0', 'disable'],
	['allow', 'prefer'],
	['prefer', 'prefer'],
	['no-verify', 'require'],
	['true', 'verify-full'],
	['1', 'verify-full'],
	['require', 'verify-full'],
	['verify-ca', 'verify-ca'],
	['verify-full', 'verify-full'],
]);

export function postgresConfigFromUrl(fields: PostgresUrlFields): PostgresConfig {
	const { user, password, hosts, path, query } = parseConnectionUrl(fields.url, URL_FORM);
	if (hosts.length > 1) throw badUrl('names more than one host', URL_FORM.example);
	const ca = readCaCertificate(fields.caCertificate);
	let tls = SSL_MODES.get((query.get('sslmode') ?? query.get('ssl') ?? 'prefer').toLowerCase());
	if (!tls) throw badUrl('has an unknown sslmode', `${URL_FORM.example}?sslmode=require`);
	if (ca && tls === 'prefer') tls = 'verify-full';
	if (fields.allowUnauthorizedCerts && tls.startsWith('verify')) tls = 'require';
	const role = user || query.get('user') || 'postgres';
	return {
		...hosts[0],
		database: path || query.get('dbname') || role,
		user: role,
		password: password || query.get('password') || '',
		maxConnections: fields.maxConnections || 10,
		tls,
		ca,
		options: query.get('options') ?? undefined,
		channelBinding: query.get('channel_binding') === 'require',
	};
}
