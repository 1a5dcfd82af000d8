import type { VariableBag } from '../../storage/variables';

/** The variables of a visitor whose key names nobody. Whatever it kept, all such visitors would share. */
export const ANONYMOUS_BAG: VariableBag = {
	id: 'anonymous',
	read: async () => ({ version: '', count: 0, now: Date.now(), variables: [] }),
	commit: async () => true,
	clear: async () => {},
};
