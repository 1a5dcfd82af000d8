import { pacedMap } from '../../../util/batches';
import type {
	Directory,
	Holder,
	InventoryStep,
	Listed,
	LookAlike,
	NamespaceGuesses,
	ScanStep,
	Session,
	SessionCommit,
	SessionErasure,
	SessionRead,
	Shelf,
	Snapshot,
	Store,
} from '../../contract';
import type { Database } from '../database';
import { asTextKey, type KeyColumn, storedKeyFor } from '../keys';
import { parseTableName, quoted, type TableName } from '../names';
import type { Query } from '../query';
import { Tables } from '../tables';
import { applyInPlace, isInPlace } from './commit-many';
import { latestIn, openDirectory, scan } from './directory';
import { eraseSessions } from './erase';
import { documentNames, inventory } from './inventory';
import { findLookAlike } from './look-alike';
import { FORMAT, labelWithFormat } from './migrations';
import { moveSummariesToDocuments } from './move-summaries';
import { type ChatSchema, ensureChatSchema, forShelves } from './schema';
import { type Locate, readAndCommit, readSessions } from './session';
import { Sweeper } from './sweep';
import { TailIndexBuilder } from './tail-index';

function schemaOf(holder: Holder, sessions: ChatSchema): ChatSchema {
	return holder === 'shelf' ? forShelves(sessions) : sessions;
}

class PostgresChatStore implements Store {
	readonly layout = 'flat';

	private readonly tables: Tables<ChatSchema>;
	private readonly indexBuilder: TailIndexBuilder;
	/** The type of `session_id`. Until the table has been inspected, it is that of a new table. */
	private keyColumn: KeyColumn;
	private readonly shelves = new WeakMap<ChatSchema, ChatSchema>();
	/** A role that cannot label the tables has no other record of the migration. */
	private isMigrated = false;

	constructor(
		private readonly database: Database,
		private readonly name: TableName,
	) {
		const sweeper = new Sweeper(database);
		this.keyColumn = { table: name.table, keyType: 'text', maxKeyChars: 255 };
		this.indexBuilder = new TailIndexBuilder(database, () => this.tables.forget());
		this.tables = new Tables(
			database,
			(query) => this.prepare(query),
			(query, schema) => sweeper.sweep(query, schema),
		);
	}

	session(key: string): Session {
		return this.openSession((column) => storedKeyFor(key, column));
	}

	sessionAt(storedKey: string): Session {
		return this.openSession(() => storedKey);
	}

	readMany(reads: SessionRead[]): Promise<Snapshot[]> {
		return readSessions(this.database, this.tables, reads);
	}

	eraseMany(sessions: SessionErasure[]): Promise<Array<number | undefined>> {
		return eraseSessions(this.database, this.tables, sessions);
	}

	async commitMany(commits: SessionCommit[]): Promise<boolean[]> {
		const inPlace = commits.filter(({ commit }) => isInPlace(commit));
		for (const { commit } of inPlace) this.tables.sweepTimer.wakeFor(commit);
		const done =
			inPlace.length > 1
				? await this.tables.use((_query, schema) =>
						this.database.transaction((locked) => applyInPlace(locked, schema, inPlace)),
					)
				: new Set<string>();
		return await pacedMap(
			commits,
			({ storedKey, commit }) => done.has(storedKey) || this.sessionAt(storedKey).commit(commit),
		);
	}

	inventory(holder: Holder, cursor?: string): Promise<InventoryStep> {
		return this.tables.use((query, schema) => inventory(query, schemaOf(holder, schema), cursor));
	}

	documentNames(holder: Holder, storedKey: string): Promise<string[]> {
		return this.tables.use((query, schema) =>
			documentNames(
				query,
				schemaOf(holder, schema),
				holder === 'shelf' ? asTextKey(storedKey) : storedKey,
			),
		);
	}

	shelf(name: string): Shelf {
		const locate: Locate = (sessions) => {
			const schema = this.shelves.get(sessions) ?? forShelves(sessions);
			this.shelves.set(sessions, schema);
			return [schema, asTextKey(name)];
		};
		return {
			id: JSON.stringify([this.database.id, this.name, 'shelf', name]),
			...readAndCommit(this.database, this.tables, locate),
		};
	}

	directory(name: string): Directory {
		return openDirectory(this.tables, name);
	}

	latestIn(directories: string[], limit: number): Promise<Listed[][]> {
		return this.tables.use((query, schema) => latestIn(query, schema, directories, limit));
	}

	scan(cursor?: string): Promise<ScanStep> {
		return this.tables.use((query, schema) => scan(query, schema, cursor));
	}

	findLookAlike(key: string, namespaces: NamespaceGuesses): Promise<LookAlike | undefined> {
		return this.tables.use((query, schema) => findLookAlike(query, schema, key, namespaces));
	}

	notice(): string | undefined {
		return this.indexBuilder.problem;
	}

	/** One batch of the sweep that runs in the background. Returns 0 when there is more to do. */
	sweep(): Promise<number | undefined> {
		return this.tables.sweepNow();
	}

	stop(): void {
		this.tables.stop();
	}

	private async prepare(query: Query): Promise<ChatSchema> {
		const schema = await ensureChatSchema(query, this.name);
		if (schema.format < FORMAT && !this.isMigrated) {
			await moveSummariesToDocuments(query, schema);
			if (schema.isOwner) await labelWithFormat(query, schema.documents);
			this.isMigrated = true;
		}
		this.keyColumn = schema;
		this.indexBuilder.ensure(schema);
		return schema;
	}

	private openSession(keyIn: (column: KeyColumn) => string): Session {
		const locate: Locate = (schema) => [schema, keyIn(schema)];
		const storedKey = () => keyIn(this.keyColumn);
		const place = [this.database.id, this.name];
		return {
			get id() {
				return JSON.stringify([...place, storedKey()]);
			},
			storedKey,
			...readAndCommit(this.database, this.tables, locate),
		};
	}
}

export function postgresChatStore(database: Database, tableName: string): PostgresChatStore {
	const name = parseTableName(tableName);
	const create = () => new PostgresChatStore(database, name);
	return database.storeNamed(`chat ${quoted(name.schema, name.table)}`, create);
}
