import {
	countAndClear,
	type VariableScope,
	type VariableBag,
	type VariableStore,
} from '../../variables';
import { describeTables } from '../catalog';
import type { Database } from '../database';
import { asTextKey } from '../keys';
import { parseTableName, quoted, type TableName } from '../names';
import { Tables } from '../tables';
import { clearVariables, commitVariables, readVariables, sweepVariables } from './queries';
import { ensureVariableSchema, type VariableSchema } from './schema';

export class PostgresVariableStore implements VariableStore {
	private readonly tables: Tables<VariableSchema>;

	constructor(
		private readonly database: Database,
		private readonly name: TableName,
	) {
		this.tables = new Tables(
			database,
			(query) => ensureVariableSchema(query, name),
			sweepVariables,
		);
	}

	bag(scope: VariableScope, key: string, idleSeconds: number): VariableBag {
		const { tables } = this;
		const owner = { scope, key: asTextKey(key), idleSeconds };
		return {
			id: JSON.stringify([this.database.id, this.name, scope, owner.key]),
			read: (wanted) => tables.use((query, schema) => readVariables(query, schema, owner, wanted)),
			commit(change) {
				const lifetimes = change.put.map(({ expiresAt = Infinity }) => expiresAt - Date.now());
				tables.janitor.wakeIn(Math.min(idleSeconds * 1000, ...lifetimes));
				return tables.use((query, schema) => commitVariables(query, schema, owner, change));
			},
			clear: () => tables.use((query, schema) => clearVariables(query, schema, owner)),
		};
	}

	async erase(scope: VariableScope, key: string): Promise<number> {
		const owners = quoted(this.name.schema, this.name.table);
		const found = await this.database.run((query) => describeTables(query, [owners]));
		return found.size > 0 ? await countAndClear(this.bag(scope, key, 60)) : 0;
	}

	/** One batch of the sweep that runs in the background. */
	sweep(): Promise<number | undefined> {
		return this.tables.sweepNow();
	}

	stop(): void {
		this.tables.stop();
	}
}

export function postgresVariableStore(
	database: Database,
	tableName: string,
): PostgresVariableStore {
	const name = parseTableName(tableName);
	const create = () => new PostgresVariableStore(database, name);
	return database.resident(`variables ${quoted(name.schema, name.table)}`, create);
}
