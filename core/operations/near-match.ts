// Finds the conversation that was probably meant by a key that names none.
import { keyOf, sessionOf } from '../scope/keys';
import { OLDEST_ENTRY } from '../storage/paging';
import { activeDirectory, type Scope } from '../scope/scope';
import { presenceOf } from './presence';

export interface NearMatch {
	key: string;
	/** '' for none. */
	namespace: string;
}

/** No platform's ID is longer, and a longer key is not worth respelling. */
const MAX_KEY_CHARS = 200;
const LATEST_CONVERSATIONS = 200;
const MAX_NAMESPACES = 5;

const WHATSAPP_ENDINGS = ['@s.whatsapp.net', '@c.us'];
const PHONE = /^(?:whatsapp:)?\+?([\d ().-]{5,})(?:@s\.whatsapp\.net|@c\.us)?$/;

/** What the spellings of one key have in common. For a phone number, that is its digits. */
function plainForm(key: string): string {
	const plain = key.trim().toLowerCase();
	return PHONE.exec(plain)?.[1]?.replace(/\D/g, '').replace(/^00/, '') ?? plain;
}

function usualSpellings({ key, namespace }: Scope): string[] {
	const plain = plainForm(key);
	const asPhone = [
		`+${plain}`,
		`whatsapp:+${plain}`,
		...WHATSAPP_ENDINGS.map((end) => plain + end),
	];
	// A key that was copied from the store has its namespace at the end.
	const asStored = namespace && key.endsWith(`__${namespace}`) ? [keyOf(key, namespace)] : [];
	return [
		key.trim(),
		plain,
		plain.toUpperCase(),
		...asStored,
		...(/^\d+$/.test(plain) ? asPhone : []),
	];
}

async function exists({ store }: Scope, { key, namespace }: NearMatch): Promise<boolean> {
	return (await presenceOf(sessionOf(store, key, namespace))).existed;
}

async function underAnotherKey(scope: Scope): Promise<NearMatch | undefined> {
	const { store, namespace } = scope;
	const plain = plainForm(scope.key);
	const latest = await store
		.directory(activeDirectory(namespace))
		.page({ limit: LATEST_CONVERSATIONS });
	const alike = latest
		.map(({ storedKey }) => keyOf(storedKey, namespace))
		.filter((key) => plainForm(key) === plain);
	const keys = [...new Set([...alike, ...usualSpellings(scope)])].filter(
		(key) => key && key !== scope.key,
	);
	const reads = await store.readMany(
		keys.map((key) => ({
			storedKey: sessionOf(store, key, namespace).storedKey(),
			query: { entries: OLDEST_ENTRY },
		})),
	);
	for (const key of keys.filter((_key, index) => reads[index]?.entries.length))
		if (await exists(scope, { key, namespace })) return { key, namespace };
	return undefined;
}

async function underAnotherNamespace(
	scope: Scope,
	likely: string[],
): Promise<NearMatch | undefined> {
	const { store, key } = scope;
	// Earlier wrong guesses have left conversations too, which are passed over.
	for (const except = [scope.namespace]; except.length <= MAX_NAMESPACES;) {
		const found = await store.findLookAlike(key, { likely, except });
		if (!found) break;
		const match = { key, namespace: found.namespace };
		if (await exists(scope, match)) return match;
		except.push(found.namespace);
	}
	return undefined;
}

/** A cheap search, which may miss. */
export async function nearMatchOf(
	scope: Scope,
	likelyNamespaces: string[],
): Promise<NearMatch | undefined> {
	if (scope.key.length > MAX_KEY_CHARS) return undefined;
	return (
		(await underAnotherKey(scope)) ??
		(await underAnotherNamespace(scope, ['', ...likelyNamespaces]))
	);
}
