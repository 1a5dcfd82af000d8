import type { Client } from 'pg';

import { messageOf } from '../../../util/errors';
import { TransientError } from '../../network/failure';
import { type Database, isDirect } from '../database';
import { companionName, quoted } from '../names';
import type { ChatSchema } from './schema';

/** How soon to look again while another worker builds the index. */
const RECHECK_MS = 3000;

function tailIndexSql({ table, messages }: ChatSchema): string {
	return `CREATE INDEX CONCURRENTLY ${quoted(companionName(table, 'tail'))} ON ${messages} (session_id, id)`;
}

const INDEX_STATUS = `
SELECT (SELECT indisvalid FROM pg_index WHERE indexrelid = to_regclass($1)) AS valid,
  EXISTS (SELECT FROM pg_locks WHERE relation = to_regclass($2) AND mode = 'ShareUpdateExclusiveLock'
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())) AS busy`;

async function build(builder: Client, schema: ChatSchema): Promise<boolean> {
	const index = quoted(schema.schema, companionName(schema.table, 'tail'));
	const { rows } = await builder.query<{ valid: boolean | null; busy: boolean }>(INDEX_STATUS, [
		index,
		schema.messages,
	]);
	const { valid, busy } = rows[0] ?? {};
	if (valid) return true;
	// The server goes on with a build whose worker has died.
	if (valid === false && busy) return false;
	// Through a pooler, a setting would stay behind on someone else's connection.
	if (await isDirect(builder))
		await builder.query('SET statement_timeout = 0; SET lock_timeout = 0');
	if (valid === false) await builder.query(`DROP INDEX CONCURRENTLY IF EXISTS ${index}`);
	await builder.query(tailIndexSql(schema));
	return true;
}

/**
 * Builds the index of an existing table without blocking writers. Returns false when another worker is
 * building it. The lock is a transaction's, on a connection of its own, which works through PgBouncer
 * and ends with the worker.
 */
async function buildTailIndex(database: Database, schema: ChatSchema): Promise<boolean> {
	return await database.withOwnConnection(async (guard) => {
		// The build waits for older snapshots, and read committed keeps none between statements.
		await guard.query(
			'BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = 0',
		);
		const { rows } = await guard.query<{ won: boolean }>(
			"SELECT pg_try_advisory_xact_lock(hashtext('n8n-nodes-session-memory'), hashtext($1)) AS won",
			[schema.messages],
		);
		if (!rows[0]?.won) return false;
		// Ends the portal of the statement above, which would hold its snapshot.
		await guard.query('SELECT');
		return await database.withOwnConnection((builder) => build(builder, schema));
	});
}

/** Builds a missing index in the background, and keeps what went wrong for the operator. */
export class TailIndexBuilder {
	problem?: string;

	private running?: Promise<void>;

	constructor(
		private readonly database: Database,
		private readonly refreshSchema: () => void,
	) {}

	ensure(schema: ChatSchema): void {
		if (schema.indexed) this.problem = undefined;
		else this.running ??= this.run(schema).finally(() => (this.running = undefined));
	}

	private async run(schema: ChatSchema): Promise<void> {
		const refreshSchemaSoon = () => setTimeout(this.refreshSchema, RECHECK_MS).unref();
		try {
			if (await buildTailIndex(this.database, schema)) this.refreshSchema();
			else refreshSchemaSoon();
		} catch (error) {
			if (error instanceof TransientError) refreshSchemaSoon();
			this.problem = `Loads from "${schema.table}" are slower than they could be, because its index could not be built (${messageOf(error)}). Have the table's owner run: ${tailIndexSql(schema)}`;
		}
	}
}
