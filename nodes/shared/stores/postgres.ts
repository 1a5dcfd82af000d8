import type { SSHCredentials } from 'n8n-workflow';

import { postgresChatStore } from '../../../core/storage/postgres/chat/store';
import {
	type PostgresConfig,
	postgresConfigFromUrl,
	type PostgresUrlFields,
	type TlsMode,
} from '../../../core/storage/postgres/config';
import { Database, databases } from '../../../core/storage/postgres/database';
import { postgresVariableStore } from '../../../core/storage/postgres/variables/store';
import type { NodeContext } from '../parameters';
import type { Backend } from './backend';
import { sshTunnel } from './ssh-tunnel';

/** n8n's own `postgres` credential. */
type PostgresFields = SSHCredentials & {
	host: string;
	port: number;
	database: string;
	user: string;
	password?: string;
	maxConnections?: number;
	allowUnauthorizedCerts?: boolean;
	ssl?: string;
	sshTunnel?: boolean;
};

function tlsOf({ allowUnauthorizedCerts, ssl = 'disable' }: PostgresFields): TlsMode {
	if (allowUnauthorizedCerts) return 'require';
	if (ssl === 'disable') return 'disable';
	return ssl === 'allow' ? 'prefer' : 'verify-full';
}

function configOf(ctx: NodeContext, fields: PostgresFields): PostgresConfig {
	return {
		host: fields.host.trim(),
		port: Number(fields.port),
		database: fields.database,
		user: fields.user,
		password: fields.password ?? '',
		maxConnections: Number(fields.maxConnections) || 100,
		tls: tlsOf(fields),
		tunnel: fields.sshTunnel ? sshTunnel(ctx.helpers, fields) : undefined,
	};
}

export async function postgresBackend(
	ctx: NodeContext,
	store: 'postgres' | 'postgresUrl',
	itemIndex: number,
): Promise<Backend> {
	const database = databases.get(
		store === 'postgres'
			? configOf(ctx, await ctx.getCredentials('postgres', itemIndex))
			: postgresConfigFromUrl(await ctx.getCredentials('sessionMemoryPostgresApi', itemIndex)),
	);
	return {
		chatStore: (table) => postgresChatStore(database, table),
		variableStore: (table) => postgresVariableStore(database, table),
	};
}

export async function tryPostgresUrl(fields: PostgresUrlFields): Promise<void> {
	const database = new Database(postgresConfigFromUrl(fields), 'test');
	await database.run((query) => query('SELECT')).finally(() => database.close());
}
