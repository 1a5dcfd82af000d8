// Finds the conversation that was probably meant by a key that names none.
import { directoryName } from '../features/hand-off/paused-lists';
import { keyOf, sessionOf } from '../scope/keys';
import { activeDirectory, type Scope, type StoreScope } from '../scope/scope';
import { userWithKey } from '../scope/user';
import { OLDEST_ENTRY } from '../storage/paging';
import { Authors } from '../users/authors';
import { presenceOf, userExists } from './presence';

export interface NearMatch {
	key: string;
	/** '' for none. */
	namespace: string;
}

/** No platform's ID is longer, and a longer key is not worth respelling. */
const MAX_KEY_CHARS = 200;
const LATEST_CONVERSATIONS = 200;
const MAX_NAMESPACES = 5;
const MAX_CANDIDATES = 20;
/** Any two shorter keys are much alike. */
const LEAST_CHARS_FOR_TYPOS = 4;

const WHATSAPP_ENDINGS = ['@s.whatsapp.net', '@c.us'];
const PHONE = /^(?:whatsapp:)?\+?([\d ().-]{5,})(?:@s\.whatsapp\.net|@c\.us)?$/;

/** What the spellings of one key have in common. For a phone number, that is its digits. */
function plainForm(key: string): string {
	const plain = key.trim().toLowerCase();
	return PHONE.exec(plain)?.[1]?.replace(/\D/g, '').replace(/^00/, '') ?? plain;
}

/** How far a key may be from the one that was meant. */
export interface Tolerance {
	/** One character may be missing, added or wrong, or two may be swapped. */
	typos?: boolean;
}

function differsByATypo(a: string, b: string): boolean {
	let same = 0;
	while (same < a.length && a[same] === b[same]) same++;
	const isRestSame = (skipA: number, skipB: number) =>
		a.slice(same + skipA) === b.slice(same + skipB);
	const isSwapped = a[same] === b[same + 1] && a[same + 1] === b[same] && isRestSame(2, 2);
	return isRestSame(1, 0) || isRestSame(0, 1) || isRestSame(1, 1) || isSwapped;
}

/** The keys that may have been meant, the likeliest first. `known` are some that exist. */
function candidatesFor(
	given: Pick<Scope, 'key' | 'namespace'>,
	known: string[],
	{ typos }: Tolerance,
) {
	const { key } = given;
	const plain = plainForm(key);
	const candidates = [
		...known.filter((other) => plainForm(other) === plain),
		...usualSpellings(given),
	];
	if (typos && plain.length >= LEAST_CHARS_FOR_TYPOS) {
		candidates.push(key.slice(0, -1), key.slice(1));
		candidates.push(...known.filter((other) => differsByATypo(plainForm(other), plain)));
	}
	return [...new Set(candidates)]
		.filter((other) => other && other !== key)
		.slice(0, MAX_CANDIDATES);
}

function usualSpellings({ key, namespace }: Pick<Scope, 'key' | 'namespace'>): string[] {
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

/** The stored keys of the latest conversations, and of the latest paused ones, which colleagues work on. */
async function latestOf({ store, namespace }: StoreScope): Promise<string[]> {
	const names = [directoryName('paused', namespace), activeDirectory(namespace)];
	const pages = await Promise.all(
		names.map((name) => store.directory(name).page({ limit: LATEST_CONVERSATIONS })),
	);
	return [...new Set(pages.flat().map(({ storedKey }) => storedKey))];
}

async function underAnotherKey(scope: Scope, tolerance: Tolerance): Promise<NearMatch | undefined> {
	const { store, namespace } = scope;
	const latest = (await latestOf(scope)).map((storedKey) => keyOf(storedKey, namespace));
	const keys = candidatesFor(scope, latest, tolerance);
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
	tolerance: Tolerance = {},
): Promise<NearMatch | undefined> {
	if (scope.key.length > MAX_KEY_CHARS) return undefined;
	return (
		(await underAnotherKey(scope, {})) ??
		(await underAnotherNamespace(scope, ['', ...likelyNamespaces])) ??
		(tolerance.typos ? await underAnotherKey(scope, tolerance) : undefined)
	);
}

/** The same search for a User Key. */
export async function nearUserOf(
	scope: StoreScope,
	key: string,
	likelyNamespaces: string[],
	tolerance: Tolerance = {},
): Promise<NearMatch | undefined> {
	const { store, namespace } = scope;
	if (key.length > MAX_KEY_CHARS) return undefined;
	const query = { documents: [Authors.name] };
	const reads = await store.readMany(
		(await latestOf(scope)).map((storedKey) => ({ storedKey, query })),
	);
	const latest = reads.flatMap((read) => Authors.from(read)?.ids ?? []);
	const candidates = [
		...candidatesFor({ key, namespace }, latest, tolerance).map((other) => ({
			key: other,
			namespace,
		})),
		...['', ...likelyNamespaces]
			.filter((other) => other !== namespace)
			.map((other) => ({ key, namespace: other })),
	];
	for (const match of candidates) {
		const user = userWithKey(store, match.namespace, match.key);
		const isListed = (await user.conversations.page({ limit: 1 })).length > 0;
		if (isListed && (await userExists({ ...scope, namespace: match.namespace }, user)))
			return match;
	}
	return undefined;
}
