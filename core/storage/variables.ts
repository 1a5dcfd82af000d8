import type { InventoryStep } from './contract';

export interface StoredVariable {
	name: string;
	/** JSON text. The store does not look into it. */
	data: string;
	file?: Buffer;
	/**
	 * In ms since 1970, on the store's clock. A variable with its own expiry outlives its owner's idle
	 * period.
	 */
	expiresAt?: number;
}

export interface VariableQuery {
	/** All when missing. */
	names?: string[];
	withFiles?: boolean;
}

export interface VariableSnapshot {
	/** Changes with every commit; '' when the store knows nothing of the owner. */
	version: string;
	/** Counts all the owner's variables, not only those asked for. */
	count: number;
	/** The store's clock. */
	now: number;
	variables: StoredVariable[];
}

export interface VariableCommit {
	expectedVersion: string;
	version: string;
	put: StoredVariable[];
	remove: string[];
}

export type VariableScope = 'conversation' | 'user';

export interface VariableOwner {
	scope: VariableScope;
	key: string;
}

/** The variables of one owner. Reads and commits restart the idle period; expired ones are absent. */
export interface VariableBag {
	readonly id: string;
	read(query: VariableQuery): Promise<VariableSnapshot>;
	/** Compare-and-set. Returns false, and changes nothing, when the version has moved on. */
	commit(change: VariableCommit): Promise<boolean>;
	clear(): Promise<void>;
}

export interface ListedOwner extends VariableOwner {
	/** When the idle period ends, on the store's clock. Missing if the store does not know. */
	idleUntil?: number;
}

export interface VariableStore {
	/** Whether the tables or the file exist yet. */
	isSetUp?(): Promise<boolean>;
	bag(scope: VariableScope, key: string, idleSeconds: number): VariableBag;
	/** Deletes the owners' variables, and returns how many there were. It creates no table or file. */
	erase(owners: VariableOwner[]): Promise<number>;
	/** Each owner's variables, by default all with their files. It restarts no idle period, and creates nothing. */
	inspect(owners: VariableOwner[], query?: VariableQuery): Promise<StoredVariable[][]>;
	/** All owners, under their stored keys. It may repeat one, or name one without variables. It creates nothing. */
	inventory(cursor?: string): Promise<InventoryStep<ListedOwner>>;
}
