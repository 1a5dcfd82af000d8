import { hash } from 'node:crypto';
import { Socket } from 'node:net';

import type { PoolClient, QueryResultRow } from 'pg';

import { codeOf } from '../../util/errors';
import { TimeoutError, withTimeout } from '../../util/timing';
import {
	ANSWER_TIMEOUT_MS,
	SLOW_ANSWER_TIMEOUT_MS,
	timeoutFor,
	TransientError,
} from '../network/failure';
import type { PostgresConfig } from './config';
import { TunnelSocket } from './tunnel-socket';

const CANCEL_REQUEST = 80877102;
const CANCEL_SOCKET_MS = 2000;

/**
 * Asks the server to stop a connection's statement, which closing the connection does not do.
 * The request needs no login, so it gets past a full server, and poolers hand it on.
 */
function requestCancel(client: PoolClient, { host, port, tunnel }: PostgresConfig): void {
	if (!('processID' in client && 'secretKey' in client)) return;
	const request = Buffer.alloc(16);
	const fields = [request.length, CANCEL_REQUEST, client.processID, client.secretKey];
	fields.forEach((field, index) => request.writeInt32BE(Number(field), index * 4));

	const socket: Socket | TunnelSocket = tunnel ? new TunnelSocket(tunnel) : new Socket();
	socket.on('error', () => {});
	socket.once('connect', () => socket.write(request));
	setTimeout(() => socket.destroy(), CANCEL_SOCKET_MS).unref();
	if (socket instanceof Socket && host.startsWith('/')) socket.connect(`${host}/.s.PGSQL.${port}`);
	else socket.connect(port, host);
	socket.resume();
}

export interface QueryOptions {
	timeoutMs?: number;
	/** Keep the plan on the connection, where that is safe. */
	prepare?: boolean;
}

export type Query = <Row extends QueryResultRow>(
	text: string,
	values?: unknown[],
	options?: QueryOptions,
) => Promise<Row[]>;

export const PREPARED: QueryOptions = { prepare: true };
export const SLOW: QueryOptions = { timeoutMs: SLOW_ANSWER_TIMEOUT_MS };

const CANCEL_WAIT_MS = 400;
const QUERY_CANCELED = '57014';

const statementNames = new Map<string, string>();

function nameOf(statement: string): string {
	let name = statementNames.get(statement);
	if (!name) {
		name = `sm_${hash('sha256', statement).slice(0, 24)}`;
		statementNames.set(statement, name);
	}
	return name;
}

/** Statements on one connection. One that takes too long is cancelled on the server. */
export function queryOn(client: PoolClient, config: PostgresConfig, mayPrepare: boolean): Query {
	return async <Row extends QueryResultRow>(
		text: string,
		values?: unknown[],
		{ timeoutMs = ANSWER_TIMEOUT_MS, prepare }: QueryOptions = {},
	) => {
		const name = prepare && mayPrepare ? nameOf(text) : undefined;
		const answer = client.query<Row>({ name, text, values });
		try {
			return (await withTimeout(answer, timeoutMs)).rows;
		} catch (error) {
			if (!(error instanceof TimeoutError)) throw error;
			requestCancel(client, config);
			const ending = await withTimeout(answer, CANCEL_WAIT_MS).catch(codeOf);
			if (ending !== QUERY_CANCELED) throw error;
			throw new TransientError(
				`Postgres at ${config.host}:${config.port} did not answer in time, so the statement was cancelled`,
				'The server is running. Look for a lock on the table, or for what else keeps it busy.',
			);
		}
	};
}

/**
 * Uses READ COMMITTED, so that a statement sees what others committed while the transaction waited for
 * a lock.
 */
export async function inTransaction<T>(
	query: Query,
	work: (query: Query) => Promise<T>,
	bytes: number,
): Promise<T> {
	// The server must release a lost connection's locks before the retry times out.
	const patience = Math.ceil(timeoutFor(bytes)) - 1000;
	await query(
		`BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = ${patience}`,
	);
	const result = await work(query);
	await query('COMMIT');
	return result;
}
