import { codeOf, MemoryError, messageOf } from '../../errors';
import { explainNetworkFailure, TransientError, withoutSecrets } from '../network/failure';
import type { PostgresConfig } from './config';

/** A table or a column is not as it was when last looked at. */
export class SchemaChangedError extends MemoryError {}

/** Someone else created the same object at the same moment. */
export class AlreadyCreatedError extends MemoryError {}

export const NO_TLS_ON_SERVER = 'The server does not support SSL connections';

// Connection lost, shutting down, starting up, too many clients, serialisation failure, deadlock.
const TRANSIENT_CODE = /^(08|57P0[1235]|53300|40001|40P01)/;

export function explainFailure(error: unknown, config: PostgresConfig): MemoryError {
	if (error instanceof MemoryError) return error;
	const label = `Postgres at ${config.host}:${config.port}`;
	const endpoint = { label, usesTls: config.tls !== 'disable', secrets: [config.password] };
	const code = codeOf(error);
	const message = messageOf(error);
	const said = `${label} said: ${withoutSecrets(message, endpoint)}`;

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
	if (code === '28P01' || /authentication failed|SASL|password/i.test(message)) {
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
	if (code === '42501') {
		return new MemoryError(
			said,
			'Give the user these rights, or have an administrator run the SQL in docs/production.md, "A role without CREATE rights".',
		);
	}
	if (code === '3F000') return new MemoryError(said, 'Create the schema, or correct Table Name.');
	if (['42P01', '42703', '42804', '42883', '0A000'].includes(code)) {
		return new SchemaChangedError(said, 'Check that Table Name names a table made for this node.');
	}
	if (['42P07', '42710'].includes(code) || (code === '23505' && message.includes('"pg_'))) {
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
	if (TRANSIENT_CODE.test(code))
		return new TransientError(said, 'Check the server, then try again.');
	if (/error establishing an SSL|unexpected|invalid (response|message)/i.test(message)) {
		const closed = explainNetworkFailure(error, endpoint);
		return closed ?? new MemoryError(`${label} is not a Postgres server`, 'Check the port.');
	}
	return (
		explainNetworkFailure(error, endpoint) ??
		new MemoryError(said, "Check the credential, the table's constraints and the server's log.")
	);
}
