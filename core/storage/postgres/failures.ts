import { codeOf, MemoryError, messageOf } from '../../util/errors';
import {
	BusyError,
	explainNetworkFailure,
	TransientError,
	withoutSecrets,
} from '../network/failure';
import type { PostgresConfig } from './config';

/** A table or a column is not as it was when last looked at. */
export class SchemaChangedError extends MemoryError {}

/** Someone else created the same object at the same moment. */
export class AlreadyCreatedError extends MemoryError {}

export const NO_TLS_ON_SERVER = 'The server does not support SSL connections';

// Connection lost, shutting down, starting up, serialisation failure, deadlock, stalled transaction.
const TRANSIENT_CODE = /^(08|57P0[1235]|40001|40P01|25P03)/;

// Supabase's pooler, in its present and former words, and PgBouncer.
const POOLER_IS_FULL =
	/^\(EMAXCONN|^MaxClientsInSessionMode|^max client connections|^no more connections/i;

export const GRANT_RIGHTS =
	'Give the user these rights, or have an administrator run the SQL in docs/production.md, "A role without CREATE rights".';

const FIXES: Record<string, string> = {
	'42501': GRANT_RIGHTS,
	'3F000': 'Create the schema, or correct Table Name.',
	'57014':
		'Raise statement_timeout for this user, or find what slows the table: a lock, a missing index or a busy server.',
	'55P03': 'Raise lock_timeout for this user, or end the transaction that holds the lock.',
};

/**
 * Explains an error by its SQLSTATE code. The message is not matched, because it may quote any table's
 * name.
 */
function explainByCode(code: string, said: string, label: string): MemoryError | undefined {
	if (FIXES[code]) return new MemoryError(said, FIXES[code]);
	if (code === '53100') {
		return new MemoryError(
			`The disk of ${label} is full, so nothing was stored`,
			'Free some space, or set Session Time to Live or Max Stored Turns so that old chats go.',
		);
	}
	if (code === '22P05') {
		return new MemoryError(
			`The encoding of the database of ${label} cannot hold some characters of this text`,
			"Use a database whose encoding is UTF8: CREATE DATABASE … ENCODING 'UTF8' TEMPLATE template0.",
		);
	}
	if (['42P01', '42703', '42804', '42883', '0A000'].includes(code)) {
		return new SchemaChangedError(said, 'Check that Table Name names a table made for this node.');
	}
	if (['42P07', '42710'].includes(code) || (code === '23505' && said.includes('"pg_'))) {
		return new AlreadyCreatedError(
			said,
			'Rename the object that is in the way, or choose another Table Name.',
		);
	}
	if (code === '25006') {
		return new TransientError(
			said,
			'Point the credential at the primary server, not at a replica.',
		);
	}
	if (code.startsWith('23')) return new MemoryError(said, "Check the table's constraints.");
	return undefined;
}

export function explainFailure(error: unknown, config: PostgresConfig): MemoryError {
	if (error instanceof MemoryError) return error;
	const label = `Postgres at ${config.host}:${config.port}`;
	const usesTls = config.tls === 'prefer' ? undefined : config.tls !== 'disable';
	const endpoint = { label, usesTls, secrets: [config.password] };
	const code = codeOf(error);
	const message = messageOf(error);
	const said = `${label} said: ${withoutSecrets(message, endpoint)}`;

	const named = explainByCode(code, said, label);
	if (named) return named;
	if (code === '53300' || POOLER_IS_FULL.test(message)) {
		return new BusyError(
			said,
			"Lower Max Connections in the credential, raise the server's limit, or use a pooler in transaction mode.",
		);
	}
	if (message === NO_TLS_ON_SERVER) {
		return new MemoryError(
			`${label} does not offer TLS (SSL), which the credential requires`,
			'Set SSL to Disable in the credential (sslmode=disable in a URL), or turn on TLS on the server.',
		);
	}
	if (/no encryption|SSL off|(SSL|TLS).* required|connection is insecure/i.test(message)) {
		return new MemoryError(
			`${label} does not let this user in without TLS (SSL)`,
			'Set SSL to Require in the credential (sslmode=require in a URL). If that fails too, allow this host in pg_hba.conf.',
		);
	}
	if (code === '28P01' || /authentication failed|^SASL|(wrong|no|empty) password/i.test(message)) {
		return new MemoryError(
			`${label} refused the user name or the password`,
			'Check both in the credential.',
		);
	}
	if (code === '3D000' || /no such database/.test(message)) {
		return new MemoryError(
			`${label} has no database named "${config.database}"`,
			'Check the database in the credential.',
		);
	}
	if (TRANSIENT_CODE.test(code))
		return new TransientError(said, 'Check the server, then try again.');
	if (/error establishing an SSL|unexpected|invalid (response|message)/i.test(message)) {
		const closed = explainNetworkFailure(error, endpoint);
		return closed ?? new MemoryError(`${label} is not a Postgres server`, 'Check the port.');
	}
	return (
		explainNetworkFailure(error, endpoint) ??
		new MemoryError(said, "Check the credential and the server's log.")
	);
}
