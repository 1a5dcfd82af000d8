// Types for the parts of node:sqlite that are used here, which the oldest supported Node.js does not
// declare.
import { MemoryError } from '../../util/errors';

export type Value = string | number | Uint8Array | null;

export interface Statement {
	run(...values: Value[]): { changes: number; lastInsertRowid: number };
	get(...values: Value[]): unknown;
	iterate(...values: Value[]): Iterable<unknown>;
}

export interface Connection {
	exec(sql: string): void;
	prepare(sql: string): Statement;
	close(): void;
	readonly isTransaction: boolean;
}

interface SqliteModule {
	DatabaseSync: new (path: string) => Connection;
}

export function connect(path: string): Connection {
	const sqlite = process.getBuiltinModule('node:sqlite') as SqliteModule | undefined;
	if (!sqlite) {
		throw new MemoryError(
			`Node.js ${process.version} has no SQLite, which file storage needs`,
			'Run n8n on Node.js 22.16 or later, or use Postgres or Redis.',
		);
	}
	return new sqlite.DatabaseSync(path);
}

export function withConnection<T>(path: string, work: (connection: Connection) => T): T {
	const connection = connect(path);
	try {
		return work(connection);
	} finally {
		connection.close();
	}
}

export function versionOf(connection: Connection): number {
	return (connection.prepare('PRAGMA user_version').get() as { user_version: number }).user_version;
}

export interface Sql {
	run(text: string, ...values: Value[]): ReturnType<Statement['run']>;
	get<Row>(text: string, ...values: Value[]): Row | undefined;
	each<Row>(text: string, ...values: Value[]): Iterable<Row>;
	/**
	 * Repeats a small piece of a long write until it returns false. That happens after the step's own
	 * work, in the order given and in the same transaction, while the event loop goes on turning.
	 */
	inPieces(piece: () => boolean): void;
}

/** `erase` is a write after which no old page may stay in the write-ahead log. */
export type Access = 'read' | 'write' | 'erase';

/** Runs work in one transaction. */
export type Step = <T>(access: Access, work: (sql: Sql) => T) => Promise<T>;
