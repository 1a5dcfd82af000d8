// Memory Variables lie in a store of their own, under a Session Key or a User Key.
import { randomUUID } from 'node:crypto';

import type { KeyedKind, KeyPair } from '../../lifecycle/kinds';
import type { Runtime } from '../../runtime/runtime';
import type { StoreScope } from '../../scope/scope';
import { withNamespace } from '../../storage/keys';
import type { VariableOwner, VariableScope, VariableStore } from '../../storage/variables';
import { isoOf } from '../../text/time';
import { storesOf, VARIABLES_BACKUP } from './backup';
import { bagFollowingMerges, FORWARD } from './forwarding';
import { DEFAULT_IDLE_SECONDS } from './limits';
import { updateVariables } from './update';
import { decodeVariable } from './variables';

/** A bot with one conversation for each user may well keep either scope under either key. */
const BOTH_SCOPES: VariableScope[] = ['conversation', 'user'];

function ownersOf({ variables }: StoreScope, keys: string[], scopes: VariableScope[]) {
	return [...new Set(variables?.namespaces)].flatMap((namespace) =>
		keys.flatMap((key) =>
			scopes.map((scope): VariableOwner => ({ scope, key: withNamespace(key, namespace) })),
		),
	);
}

function erasing(scopes: VariableScope[]) {
	return async (scope: StoreScope, keys: string[]) => {
		const owners = ownersOf(scope, keys, scopes);
		let count = 0;
		for (const store of storesOf(scope.variables)) count += await store.erase(owners);
		return count;
	};
}

const FORWARD_LASTS_MS = 100 * 365 * 86_400_000;

/** Moves the variables of the user scope. Where both keys have one of a name, the new key's stays. */
async function move(
	runtime: Runtime,
	store: VariableStore,
	{ from, into }: KeyPair,
	leavesForward: boolean,
): Promise<number> {
	const idle = DEFAULT_IDLE_SECONDS.user;
	const [found = []] = await store.inspect([{ scope: 'user', key: from }]);
	if (found.length === 0 && !(leavesForward && ((await store.isSetUp?.()) ?? true))) return 0;
	const bag = store.bag('user', from, idle);
	const { version, now, variables } = await bag.read({ withFiles: true });
	const own = variables.filter(({ name }) => name !== FORWARD);
	const names = own.map(({ name }) => name);
	const target = bagFollowingMerges(store, 'user', into, idle);
	const count = await updateVariables(runtime, target, names, (existing) => {
		const put = own.filter(({ name }) => !existing.variables.some((other) => other.name === name));
		return { put, remove: [], result: put.length };
	});
	const forward = { name: FORWARD, data: JSON.stringify(into), expiresAt: now + FORWARD_LASTS_MS };
	const put = leavesForward ? [forward] : [];
	const isEmptied = await bag.commit({
		expectedVersion: version,
		version: randomUUID(),
		put,
		remove: names,
	});
	// A variable that was set under the old key meanwhile is moved too.
	return isEmptied ? count : count + (await move(runtime, store, { from, into }, leavesForward));
}

function moving({ leavesForward }: { leavesForward: boolean }) {
	return async ({ runtime, variables }: StoreScope, { from, into }: KeyPair) => {
		let count = 0;
		for (const namespace of new Set(from === into ? [] : variables?.namespaces)) {
			const keys = { from: withNamespace(from, namespace), into: withNamespace(into, namespace) };
			for (const store of storesOf(variables))
				count += await move(runtime, store, keys, leavesForward);
		}
		return count;
	};
}

export const VARIABLES_KIND: KeyedKind = {
	name: 'variables',
	home: 'key',
	documents: [],
	backup: VARIABLES_BACKUP,
	erase: { deleted: erasing(['conversation']), userErased: erasing(BOTH_SCOPES) },
	move: {
		conversationLinked: moving({ leavesForward: false }),
		userMerged: moving({ leavesForward: true }),
	},
	async exported(scope, key) {
		const owners = ownersOf(scope, [key], BOTH_SCOPES);
		const found = await Promise.all(
			storesOf(scope.variables).map((store) => store.inspect(owners)),
		);
		const variables = owners.flatMap((owner, index) =>
			found
				.flatMap((byOwner) => byOwner[index] ?? [])
				.filter(({ name }) => name !== FORWARD)
				.map(decodeVariable)
				.map(({ name, type, value, file, expiresAt }) => ({
					scope: owner.scope,
					name,
					type,
					value,
					...(file && { base64: file.toString('base64') }),
					expiresAt: isoOf(expiresAt),
				})),
		);
		return { variables };
	},
};
