import { SweepTimer } from '../sweep-timer';
import type { Database } from './database';
import { SchemaChangedError } from './failures';
import type { Query } from './query';

/** How long the tables' description is cached. After that, a new or dropped index is noticed. */
const SCHEMA_CACHE_MS = 60_000;

/** A store's tables: made on first use, made again when dropped, and swept in the background. */
export class Tables<Schema> {
	readonly sweepTimer = new SweepTimer(() => this.sweepNow());

	private known?: { schema: Promise<Schema>; at: number };

	constructor(
		private readonly database: Database,
		private readonly prepare: (query: Query) => Promise<Schema>,
		private readonly sweep: (query: Query, schema: Schema) => Promise<number | undefined>,
	) {}

	use<T>(operation: (query: Query, schema: Schema, isRetry: boolean) => Promise<T>): Promise<T> {
		this.sweepTimer.noteUse();
		return this.database.run(async (query, isRetry) => {
			const first = this.schema(query);
			try {
				return await operation(query, await first, isRetry);
			} catch (error) {
				if (!(error instanceof SchemaChangedError)) throw error;
				if (this.known?.schema === first) this.forget();
				return await operation(query, await this.schema(query), isRetry);
			}
		});
	}

	/** A sweep never creates tables, so that it does not bring back one that was dropped on purpose. */
	async sweepNow(): Promise<number | undefined> {
		const schema = await this.known?.schema;
		return schema && (await this.database.run((query) => this.sweep(query, schema)));
	}

	forget(): void {
		if (this.known) this.known.at = -Infinity;
	}

	stop(): void {
		this.sweepTimer.stop();
	}

	private schema(query: Query): Promise<Schema> {
		if (!this.known || performance.now() - this.known.at > SCHEMA_CACHE_MS) {
			const known = { schema: this.prepare(query), at: performance.now() };
			known.schema.catch(() => (known.at = -Infinity));
			this.known = known;
		}
		return this.known.schema;
	}
}
