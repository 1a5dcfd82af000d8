// Memory Variables lie in a store of their own, under a Session Key or a User Key.
import { type KeyedKind, STAYS } from '../lifecycle/registry';
import { isoOf } from '../messages/time';
import type { StoreScope } from '../scope';
import { withNamespace } from '../stores/keys';
import type { VariableOwner, VariableScope } from '../stores/variables';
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
	return async (scope: StoreScope, keys: string[]) =>
		(await scope.variables?.store.erase(ownersOf(scope, keys, scopes))) ?? 0;
}

export const VARIABLES_KIND: KeyedKind = {
	name: 'Variables',
	home: 'key',
	holds: 'anyone',
	documents: [],
	on: {
		trimmed: STAYS,
		expired: STAYS,
		edited: STAYS,
		overridden: STAYS,
		deleted: { fate: 'part goes', erase: erasing(['conversation']) },
		forgotten: STAYS,
		userErased: { fate: 'part goes', erase: erasing(BOTH_SCOPES) },
	},
	async exported(scope, key) {
		const owners = ownersOf(scope, [key], BOTH_SCOPES);
		const each = (await scope.variables?.store.inspect(owners)) ?? [];
		const variables = each.flatMap((stored, index) =>
			stored.map(decodeVariable).map(({ name, value, file, expiresAt }) => ({
				scope: owners[index]?.scope,
				name,
				value,
				...(file && { base64: file.toString('base64') }),
				expiresAt: isoOf(expiresAt),
			})),
		);
		return { variables };
	},
};
