import { messageOf } from '../../../errors';
import type { ChatStore, LookAlike, Session } from '../../contract';
import { TransientError } from '../../network/failure';
import type { Database, Query } from '../database';
import { parseTableName, quoted, type TableName } from '../names';
import { Tables } from '../tables';
import { appendTurn } from './append';
import { clearSession, trimSession } from './delete';
import { sweepExpired, sweepOrphans } from './expire';
import { findLookAlike } from './look-alike';
import { readAt, readPage, readTail } from './read';
import { type ChatSchema, ensureChatSchema, sessionIdFor } from './schema';
import { saveSummary } from './summary';
import { buildTailIndex, tailIndexSql } from './tail-index';

/** How soon to look again while another worker builds the index. */
const INDEX_RECHECK_MS = 3000;

export class PostgresChatStore implements ChatStore {
	readonly tables: Tables<ChatSchema>;

	private indexBuild?: Promise<void>;
	private indexProblem?: string;
	private orphanCursor = '';
	private lastSchema?: ChatSchema;

	constructor(
		private readonly database: Database,
		private readonly name: TableName,
	) {
		this.tables = new Tables(
			database,
			(query) => this.prepare(query),
			(query, schema) => this.sweep(query, schema),
		);
	}

	session(key: string): Session {
		const { tables } = this;
		const on = <Input, Result>(
			operation: (query: Query, schema: ChatSchema, key: string, input: Input) => Promise<Result>,
			input: Input,
		) => tables.use((query, schema) => operation(query, schema, sessionIdFor(key, schema), input));

		return {
			id: JSON.stringify([this.database.id, this.name, key]),
			storedKey: () => (this.lastSchema ? sessionIdFor(key, this.lastSchema) : key),
			tail: (limit, withSummary) => on(readTail, { limit, withSummary }),
			before: (position, limit) => on(readPage, { side: 'below' as const, position, limit }),
			after: (position, limit) => on(readPage, { side: 'above' as const, position, limit }),
			at: (positions) => on(readAt, positions),
			async append(turn, ttlSeconds) {
				await tables.use((query, schema, isRetry) =>
					appendTurn(query, schema, sessionIdFor(key, schema), { turn, ttlSeconds, isRetry }),
				);
				if (ttlSeconds) tables.janitor.wakeIn(ttlSeconds * 1000);
			},
			trim: (turns, foldedOnly) => on(trimSession, { turns, foldedOnly }),
			saveSummary: (update) => on(saveSummary, update),
			clear: () => on(clearSession, undefined),
		};
	}

	findLookAlike(key: string, likelyNamespaces: string[]): Promise<LookAlike | undefined> {
		return this.tables.use((query, schema) => findLookAlike(query, schema, key, likelyNamespaces));
	}

	notice(): string | undefined {
		return this.indexProblem;
	}

	stop(): void {
		this.tables.stop();
	}

	private async prepare(query: Query): Promise<ChatSchema> {
		const schema = await ensureChatSchema(query, this.name);
		this.lastSchema = schema;
		if (schema.indexed) this.indexProblem = undefined;
		else this.indexBuild ??= this.buildIndex(schema).finally(() => (this.indexBuild = undefined));
		return schema;
	}

	private async buildIndex(schema: ChatSchema): Promise<void> {
		const lookAgainSoon = () => setTimeout(() => this.tables.forget(), INDEX_RECHECK_MS).unref();
		try {
			if (await buildTailIndex(this.database, schema)) this.tables.forget();
			else lookAgainSoon();
		} catch (error) {
			if (error instanceof TransientError) lookAgainSoon();
			this.indexProblem = `Loads from "${schema.table}" are slower than they could be, because its index could not be built (${messageOf(error)}). Have the table's owner run: ${tailIndexSql(schema)}`;
		}
	}

	private async sweep(query: Query, schema: ChatSchema): Promise<number | undefined> {
		const nextExpiry = await sweepExpired(query, schema);
		this.orphanCursor = (await sweepOrphans(query, schema, this.orphanCursor)) ?? '';
		return this.orphanCursor ? 0 : nextExpiry;
	}
}

export function postgresChatStore(database: Database, tableName: string): PostgresChatStore {
	const name = parseTableName(tableName);
	const create = () => new PostgresChatStore(database, name);
	return database.resident(`chat ${quoted(name.schema, name.table)}`, create);
}
