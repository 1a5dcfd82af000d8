import type { Scope, VariableBag, VariableStore } from '../../contract';
import { standInFor } from '../../keys';
import { fitsTextColumn } from '../chat/schema';
import type { Database } from '../database';
import { parseTableName, quoted, type TableName } from '../names';
import { Tables } from '../tables';
import { clearVariables, commitVariables, readVariables, sweepVariables } from './queries';
import { ensureVariableSchema, type VariableSchema } from './schema';

export class PostgresVariableStore implements VariableStore {
	readonly tables: Tables<VariableSchema>;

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

	bag(scope: Scope, givenKey: string, idleSeconds: number): VariableBag {
		const { tables } = this;
		const key = fitsTextColumn(givenKey, Infinity) ? givenKey : standInFor(givenKey);
		const owner = () => ({ scope, key, idleUntil: new Date(Date.now() + idleSeconds * 1000) });
		return {
			id: JSON.stringify([this.database.id, this.name, scope, key]),
			read: (wanted) =>
				tables.use((query, schema) => readVariables(query, schema, owner(), wanted)),
			commit(change) {
				const lifetimes = change.put.map(({ expiresAt = Infinity }) => expiresAt - Date.now());
				tables.janitor.wakeIn(Math.min(idleSeconds * 1000, ...lifetimes));
				return tables.use((query, schema) => commitVariables(query, schema, owner(), change));
			},
			clear: () => tables.use((query, schema) => clearVariables(query, schema, owner())),
		};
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
