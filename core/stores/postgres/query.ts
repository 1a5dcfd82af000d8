import { hash } from 'node:crypto';

import type { PoolClient, QueryResultRow } from 'pg';

import { codeOf } from '../../errors';
import { TimeoutError, withTimeout } from '../../timing';
import {
	ANSWER_TIMEOUT_MS,
	SLOW_ANSWER_TIMEOUT_MS,
	timeoutFor,
	TransientError,
} from '../network/failure';
import { requestCancel } from './cancel';
import type { PostgresConfig } from './config';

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

/** Each statement sees all that was committed before it, such as while it waited for a lock. */
export async function inTransaction<T>(
	query: Query,
	work: (query: Query) => Promise<T>,
	bytes: number,
): Promise<T> {
	// A connection that was cut gives up its locks before the retry tires of waiting for them.
	const patience = Math.ceil(timeoutFor(bytes)) - 1000;
	await query(
		`BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = ${patience}`,
	);
	const result = await work(query);
	await query('COMMIT');
	return result;
}
