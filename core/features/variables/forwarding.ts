// After a merge, a key's variables are stored under the key that it was merged into.
import type { VariableBag, VariableScope, VariableStore } from '../../storage/variables';

/**
 * The variable that redirects a merged key to the other one. Its name is too long to collide with a
 * user's.
 */
export const FORWARD = 'merged into'.padEnd(256, '~');

const MAX_STEPS = 10;

/** A key's variables, following any redirects. Only a key that was merged costs another round trip. */
export function bagFollowingMerges(
	store: VariableStore,
	scope: VariableScope,
	key: string,
	idleSeconds: number,
): VariableBag {
	let bag = store.bag(scope, key, idleSeconds);
	if (scope !== 'user') return bag;
	const read: VariableBag['read'] = async ({ names, withFiles }) => {
		for (let steps = 0; ; steps++) {
			const snapshot = await bag.read({ names: names && [...names, FORWARD], withFiles });
			const forward = snapshot.variables.find(({ name }) => name === FORWARD);
			if (!forward) return snapshot;
			if (steps === MAX_STEPS) return { ...snapshot, variables: [] };
			bag = store.bag(scope, JSON.parse(forward.data) as string, idleSeconds);
		}
	};
	return {
		id: bag.id,
		read,
		commit: (change) => bag.commit(change),
		clear: () => read({ names: [] }).then(() => bag.clear()),
	};
}
