import type { Store } from '../../../core/storage/contract';
import type { VariableStore } from '../../../core/storage/variables';

/** `place` is a table name or a key prefix. */
export interface Backend {
	chatStore(place: string): Store;
	variableStore(place: string): VariableStore;
	/** Only for File and In Process: the variables in the other of those two stores. */
	otherVariableStore?(): VariableStore;
	warning?: string;
}
