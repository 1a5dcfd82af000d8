import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

import { paced } from '../../util/timing';
import { SweepTimer } from '../sweep-timer';
import { checkpoint, isLogFull } from './checkpoint';
import { explainFailure, isBusy } from './failures';
import type { FormerPlace } from './move';
import { checkFormat, openFile } from './schema';
import type { Access, Connection, Sql, Statement, Value } from './sqlite';
import { sweepFile } from './sweep';

const LOCK_WAIT_MS = 10_000;
const TRUNCATE_DELAY_MS = 1000;

interface Open {
	connection: Connection;
	sql: Sql;
	pieces: Array<() => boolean>;
}

/** One SQLite file. A step is one transaction, and waits for another process without blocking n8n. */
export class FileDatabase {
	readonly sweepTimer = new SweepTimer(() => this.sweep());

	private open?: Open;
	/** Steps are queued, because they share one connection and a long step yields to the event loop. */
	private queue: Promise<unknown> = Promise.resolve();
	private truncateTimer?: NodeJS.Timeout;

	constructor(
		readonly path: string,
		private readonly formerPlaces: FormerPlace[] = [],
	) {}

	/** False until something is first stored. */
	exists(): boolean {
		return [...this.formerPlaces, this].some(({ path }) => existsSync(path));
	}

	/** A file in a former place that was not moved, because there is one here already. */
	leftBehind(): string | undefined {
		return this.open && this.formerPlaces.find(({ path }) => existsSync(path))?.path;
	}

	async step<T>(access: Access, work: (sql: Sql) => T): Promise<T> {
		const start = performance.now();
		for (let tries = 0; ; tries++) {
			try {
				const result = await this.enqueue(() => this.transact(access, work));
				if (access === 'erase') await this.truncateWal();
				if (access === 'write' && isLogFull(this.path)) this.truncateWalSoon();
				return result;
			} catch (error) {
				if (!isBusy(error) || performance.now() - start > LOCK_WAIT_MS)
					throw explainFailure(error, this.path);
				await sleep(1 + Math.random() * Math.min(tries, 10));
			}
		}
	}

	/** Returns the ms until something more expires. */
	async sweep(): Promise<number | undefined> {
		return await sweepFile(this);
	}

	/** Routine deletions share one truncation, because each would otherwise wait for the disk. */
	truncateWalSoon(): void {
		this.truncateTimer ??= setTimeout(() => void this.truncateWal(), TRUNCATE_DELAY_MS).unref();
	}

	async close(): Promise<void> {
		this.sweepTimer.stop();
		clearTimeout(this.truncateTimer);
		await this.enqueue(async () => this.disconnect());
	}

	/**
	 * SQLite zeroes what it deletes, but its log still has the pages as they were. This does not clear the
	 * rare old copy of a row that SQLite leaves in a page's unused space. Only VACUUM does.
	 */
	async truncateWal(): Promise<void> {
		clearTimeout(this.truncateTimer);
		this.truncateTimer = undefined;
		await this.enqueue(async () => {
			try {
				if (this.open && !(await checkpoint(this.open.sql, this.path))) this.truncateWalSoon();
			} catch {
				// The change itself is stored. The next step meets the same fault and reports it.
				this.disconnect();
			}
		});
	}

	private enqueue<T>(work: () => Promise<T>): Promise<T> {
		const done = this.queue.then(work);
		this.queue = done.then(
			() => {},
			() => {},
		);
		return done;
	}

	private async transact<T>(access: Access, work: (sql: Sql) => T): Promise<T> {
		try {
			const { connection, sql, pieces } = (this.open ??= this.connect());
			const value = await paced(() => {
				connection.exec(access === 'read' ? 'BEGIN' : 'BEGIN IMMEDIATE');
				// Another process may have been updated while this one has the file open.
				if (access !== 'read') checkFormat(connection, this.path);
				return work(sql);
			});
			for (const piece of pieces.splice(0)) while (await paced(piece));
			await paced(() => connection.exec('COMMIT'));
			return value;
		} catch (error) {
			// Closing rolls the transaction back, and makes the next step reopen a file that may have been
			// repaired.
			if (!isBusy(error) || this.open?.connection.isTransaction) this.disconnect();
			throw error;
		}
	}

	private disconnect(): void {
		this.open?.connection.close();
		this.open = undefined;
	}

	private connect(): Open {
		const connection = openFile(this.path, this.formerPlaces);
		const pieces: Open['pieces'] = [];
		const statements = new Map<string, Statement>();
		const prepared = (text: string) => {
			const statement = statements.get(text) ?? connection.prepare(text);
			statements.set(text, statement);
			return statement;
		};
		const sql: Sql = {
			run: (text, ...values) => prepared(text).run(...values),
			get: <Row>(text: string, ...values: Value[]) =>
				prepared(text).get(...values) as Row | undefined,
			each: <Row>(text: string, ...values: Value[]) =>
				prepared(text).iterate(...values) as Iterable<Row>,
			inPieces: (piece) => void pieces.push(piece),
		};
		// The first sweep also truncates a write-ahead log that a killed process left behind.
		this.sweepTimer.wakeIn(0);
		return { connection, sql, pieces };
	}
}
