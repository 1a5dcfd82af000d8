import type { VariableBag } from '../../storage/variables';

/** The variables of an anonymous visitor. It stores nothing, because all such visitors would share it. */
export const ANONYMOUS_BAG: VariableBag = {
	id: 'anonymous',
	read: async () => ({ version: '', count: 0, now: Date.now(), variables: [] }),
	commit: async () => true,
	clear: async () => {},
};
