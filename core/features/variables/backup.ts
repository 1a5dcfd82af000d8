// Memory Variables in Export All and Import.
import type { KeyedBackup, KeyWithData } from '../../lifecycle/kinds';
import type { StoreScope, VariablesPlace } from '../../scope/scope';
import { RESERVED, withNamespace } from '../../storage/keys';
import type { ListedOwner, StoredVariable, VariableStore } from '../../storage/variables';
import { MemoryError } from '../../util/errors';
import { asArray, asObject, tryParse } from '../../util/json';
import { bagFollowingMerges, FORWARD } from './forwarding';
import { checkCount, checkFileSize, checkName, DEFAULT_IDLE_SECONDS } from './limits';
import { updateVariables } from './update';

/** A part ends once it has this many characters. */
const PART_CHARS = 2 * 2 ** 20;

interface Listed extends KeyWithData {
	owner: ListedOwner;
	/** Which of the place's stores it is in, and which of its namespaces. */
	storeIndex: number;
	namespaceIndex: number;
}

export function storesOf(place: VariablesPlace | undefined): VariableStore[] {
	return [place?.store, place?.otherStore].filter((store) => store !== undefined);
}

function withoutNamespace(key: string, namespace = ''): string {
	return namespace ? key.slice(0, -namespace.length - 2) : key;
}

function listedAs({ variables, observer }: StoreScope, owner: ListedOwner, storeIndex: number) {
	const namespaces = variables?.namespaces ?? [];
	if (owner.key.includes(RESERVED)) {
		observer.warn(
			'Some variables were left out, because their key is so long or unusual that the store keeps only a digest of it.',
		);
		return [];
	}
	const named = namespaces.findIndex((name) => name && owner.key.endsWith(`__${name}`));
	const namespaceIndex = named >= 0 ? named : namespaces.indexOf('');
	if (namespaceIndex < 0) return [];
	const key = withoutNamespace(owner.key, namespaces[namespaceIndex]);
	const isAmbiguous = named < 0 && key.includes('__');
	return [{ key, isAmbiguous, owner, storeIndex, namespaceIndex } satisfies Listed];
}

/** The key that a merged one leads to has the namespace in it too. */
function withForward(variable: StoredVariable, change: (key: string) => string): StoredVariable {
	if (variable.name !== FORWARD) return variable;
	return { ...variable, data: JSON.stringify(change(String(tryParse(variable.data)))) };
}

function readVariable(given: unknown): StoredVariable {
	const { name, data, base64, expiresAt } = asObject(given);
	if (typeof name !== 'string' || typeof data !== 'string' || tryParse(data) === undefined) {
		throw new MemoryError(
			'A variable is not as Export All gave it',
			'Pass its items on unchanged. Nothing of this item was imported.',
		);
	}
	if (name !== FORWARD) checkName(name);
	const file = typeof base64 === 'string' ? Buffer.from(base64, 'base64') : undefined;
	if (file) checkFileSize(name, file.length);
	return { name, data, file, expiresAt: typeof expiresAt === 'number' ? expiresAt : undefined };
}

export const VARIABLES_BACKUP: KeyedBackup = {
	/** The cursor is the index of a store, a space, and that store's own cursor. */
	async inventory(scope, from = '0 ') {
		const stores = storesOf(scope.variables);
		const storeIndex = parseInt(from);
		const step = await stores[storeIndex]?.inventory(from.slice(2) || undefined);
		const items = step?.items.flatMap((owner) => listedAs(scope, owner, storeIndex)) ?? [];
		if (step?.cursor !== undefined) return { items, cursor: `${storeIndex} ${step.cursor}` };
		return { items, cursor: storeIndex + 1 < stores.length ? `${storeIndex + 1} ` : undefined };
	},

	async *parts({ variables: place }, listed, from = '') {
		const { owner, storeIndex, namespaceIndex } = listed as Listed;
		const store = storesOf(place)[storeIndex];
		const namespace = place?.namespaces[namespaceIndex];
		const [found = []] = (await store?.inspect([owner], {})) ?? [];
		const left = found
			.filter(({ name }) => name >= from)
			.sort((a, b) => (a.name < b.name ? -1 : 1));
		while (store && left[0]) {
			const start = left[0].name;
			const variables = [];
			for (let chars = 0; chars < PART_CHARS && left[0]; left.shift()) {
				const isFile = asObject(tryParse(left[0].data)).type === 'file';
				const query = { names: [left[0].name], withFiles: true };
				const whole = isFile ? (await store.inspect([owner], query))[0]?.[0] : left[0];
				if (!whole) continue;
				const { file, ...variable } = withForward(whole, (key) => withoutNamespace(key, namespace));
				variables.push({ ...variable, base64: file?.toString('base64') });
				chars += variable.data.length + (file?.length ?? 0);
			}
			const { scope, idleUntil } = owner;
			yield { data: { scope, idleUntil, namespaceIndex, variables }, place: start };
		}
	},

	async restore({ variables: place, runtime, now }, givenKey, data) {
		if (!place) return 0;
		const { store, namespaces } = place;
		const scope = data.scope === 'user' ? 'user' : 'conversation';
		const namespace = namespaces[Number(data.namespaceIndex)] ?? namespaces[0] ?? '';
		const key = withNamespace(givenKey, namespace);
		const idleUntil =
			typeof data.idleUntil === 'number'
				? data.idleUntil
				: now() + DEFAULT_IDLE_SECONDS[scope] * 1000;
		const live = asArray(data.variables)
			.map((given) => withForward(readVariable(given), (into) => withNamespace(into, namespace)))
			.filter(({ expiresAt = idleUntil }) => expiresAt > now());
		const [own = []] = await store.inspect([{ scope, key }], {});
		const isMissingFrom = (existing: StoredVariable[]) => (variable: StoredVariable) =>
			!existing.some(({ name }) => name === variable.name);
		if (!live.some(isMissingFrom(own))) return 0;

		// A write restarts the idle period, which must not cut short that of the key's own variables.
		const leastSeconds = own.length > 0 ? DEFAULT_IDLE_SECONDS[scope] : 1;
		const idleSeconds = Math.max((idleUntil - now()) / 1000, leastSeconds);
		const bag = bagFollowingMerges(store, scope, key, idleSeconds);
		const names = live.map(({ name }) => name);
		return await updateVariables(runtime, bag, names, (existing) => {
			const put = live.filter(isMissingFrom(existing.variables));
			checkCount(existing.count + put.length);
			return { put, remove: [], result: put.length };
		});
	},
};
