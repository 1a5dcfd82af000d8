export interface StoredVariable {
	name: string;
	/** JSON text. The store does not look into it. */
	data: string;
	file?: Buffer;
	/** ms since 1970, on the store's clock. It lasts until then, however long its owner is idle. */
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
	/** Compare-and-set. Gives false, and changes nothing, when the version has moved on. */
	commit(change: VariableCommit): Promise<boolean>;
	clear(): Promise<void>;
}

export interface VariableStore {
	/** False where its tables have never been made. */
	isSetUp?(): Promise<boolean>;
	bag(scope: VariableScope, key: string, idleSeconds: number): VariableBag;
	/** Clears the owners, and gives how many variables went in all. It creates no table or file. */
	erase(owners: VariableOwner[]): Promise<number>;
	/** Each owner's variables with their files. It restarts no idle period, and creates nothing. */
	inspect(owners: VariableOwner[]): Promise<StoredVariable[][]>;
}
