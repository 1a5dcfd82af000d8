import { sumOf } from '../../../util/batches';
import type { InventoryStep } from '../../contract';
import type {
	ListedOwner,
	StoredVariable,
	VariableBag,
	VariableOwner,
	VariableQuery,
	VariableScope,
	VariableStore,
} from '../../variables';
import { describeTables } from '../catalog';
import type { Database } from '../database';
import { asTextKey } from '../keys';
import { companionName, parseTableName, quoted, type TableName } from '../names';
import { Tables } from '../tables';
import {
	clearVariables,
	commitVariables,
	ensureVariableSchema,
	inspectVariables,
	ownerInventory,
	readVariables,
	sweepVariables,
	type VariableSchema,
} from './queries';

function asStored({ scope, key }: VariableOwner): VariableOwner {
	return { scope, key: asTextKey(key) };
}

class PostgresVariableStore implements VariableStore {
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
		const owner = { ...asStored({ scope, key }), idleSeconds };
		return {
			id: JSON.stringify([this.database.id, this.name, scope, owner.key]),
			read: (wanted) => tables.use((query, schema) => readVariables(query, schema, owner, wanted)),
			commit(change) {
				const lifetimes = change.put.map(({ expiresAt = Infinity }) => expiresAt - Date.now());
				tables.sweepTimer.wakeIn(Math.min(idleSeconds * 1000, ...lifetimes));
				return tables.use((query, schema) => commitVariables(query, schema, owner, change));
			},
			clear: () => tables.use((query, schema) => clearVariables(query, schema, [owner])),
		};
	}

	async erase(owners: VariableOwner[]): Promise<number> {
		if (owners.length === 0 || !(await this.isSetUp())) return 0;
		const counts = new Map<string, number>();
		await this.tables.use((query, schema) =>
			clearVariables(query, schema, owners.map(asStored), counts),
		);
		return sumOf(counts.values());
	}

	async inspect(
		owners: VariableOwner[],
		wanted: VariableQuery = { withFiles: true },
	): Promise<StoredVariable[][]> {
		if (owners.length === 0 || !(await this.isSetUp())) return owners.map(() => []);
		return await this.tables.use((query, schema) =>
			inspectVariables(query, schema, owners.map(asStored), wanted),
		);
	}

	async inventory(cursor?: string): Promise<InventoryStep<ListedOwner>> {
		if (!(await this.isSetUp())) return { items: [] };
		return await this.tables.use((query, schema) => ownerInventory(query, schema, cursor));
	}

	/** One batch of the sweep that runs in the background. */
	sweep(): Promise<number | undefined> {
		return this.tables.sweepNow();
	}

	stop(): void {
		this.tables.stop();
	}

	async isSetUp(): Promise<boolean> {
		const { schema, table } = this.name;
		const names = [table, companionName(table, 'values')].map((name) => quoted(schema, name));
		const found = await this.database.run((query) => describeTables(query, names));
		return found.size === names.length;
	}
}

export function postgresVariableStore(
	database: Database,
	tableName: string,
): PostgresVariableStore {
	const name = parseTableName(tableName);
	const create = () => new PostgresVariableStore(database, name);
	return database.storeNamed(`variables ${quoted(name.schema, name.table)}`, create);
}
