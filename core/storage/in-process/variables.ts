import { MemoryError } from '../../util/errors';
import { variablesAskedFor } from '../rules';
import type { StoredVariable, VariableScope, VariableStore } from '../variables';
import { bytesOfText, type CacheItem, keyStart, type ProcessCache } from './cache';

const VARIABLE_OVERHEAD_BYTES = 200;

class Bag implements CacheItem {
	expiresAt = Infinity;
	idleAt = Infinity;

	constructor(
		readonly version = '',
		readonly variables = new Map<string, StoredVariable>(),
	) {}

	get bytes(): number {
		let total = bytesOfText(this.version);
		for (const { name, data, file } of this.variables.values()) {
			total += VARIABLE_OVERHEAD_BYTES + bytesOfText(name + data) + (file?.length ?? 0);
		}
		return total;
	}

	purge(now: number): number {
		let due = Infinity;
		for (const { name, expiresAt = this.idleAt } of this.variables.values()) {
			if (expiresAt <= now) this.variables.delete(name);
			else due = Math.min(due, expiresAt);
		}
		return due;
	}
}

/** Variables that only the given owner (a workflow) can see. */
export function inProcessVariableStore(cache: ProcessCache, owner: string): VariableStore {
	const idOf = (scope: VariableScope, key: string) => JSON.stringify([scope, owner, key]);
	const open = (id: string) => {
		const item = cache.get(id);
		const bag = item instanceof Bag ? item : new Bag();
		bag.purge(Date.now());
		return bag;
	};
	return {
		async erase(owners) {
			let count = 0;
			for (const { scope, key } of owners) {
				count += open(idOf(scope, key)).variables.size;
				cache.delete(idOf(scope, key));
			}
			return count;
		},

		inspect: async (owners, query = { withFiles: true }) =>
			owners.map(({ scope, key }) =>
				variablesAskedFor([...open(idOf(scope, key)).variables.values()], query),
			),

		async inventory(after) {
			const starts = [keyStart('conversation', owner), keyStart('user', owner)];
			const { items, cursor } = cache.inventory(starts, after);
			const owners = items.map((id) => {
				const [scope, , key] = JSON.parse(id) as [VariableScope, string, string];
				return { scope, key, idleUntil: open(id).idleAt };
			});
			return { items: owners, cursor };
		},

		bag(scope, key, idleSeconds) {
			const id = idOf(scope, key);
			const keep = (bag: Bag) => {
				const expiries = [...bag.variables.values()].map(({ expiresAt = 0 }) => expiresAt);
				bag.idleAt = Date.now() + idleSeconds * 1000;
				bag.expiresAt = Math.max(bag.idleAt, ...expiries);
				cache.put(id, bag);
			};

			return {
				id,

				async read({ names, withFiles }) {
					const bag = open(id);
					if (bag.version) keep(bag);
					const variables = (names ?? [...bag.variables.keys()])
						.flatMap((name) => bag.variables.get(name) ?? [])
						.map((variable) => (withFiles ? variable : { ...variable, file: undefined }));
					return { version: bag.version, count: bag.variables.size, variables, now: Date.now() };
				},

				async commit({ expectedVersion, version, put, remove }) {
					const current = open(id);
					if (current.version !== expectedVersion) return false;
					const next = new Bag(version, new Map(current.variables));
					for (const variable of put) next.variables.set(variable.name, variable);
					for (const name of remove) next.variables.delete(name);
					if (next.bytes > cache.roomFor(id)) {
						throw new MemoryError(
							"This key's variables would not fit into the in-process store",
							'The old values were kept. Raise N8N_SESSION_MEMORY_MAX_MB, or set Store to Postgres or Redis.',
						);
					}
					keep(next);
					return true;
				},

				async clear() {
					cache.delete(id);
				},
			};
		},
	};
}
