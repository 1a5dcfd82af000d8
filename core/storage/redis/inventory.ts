// Goes through all that lies under a key prefix.
import { type Holder, INVENTORY_STEP, type InventoryStep } from '../contract';
import { RESERVED } from '../keys';
import type { ListedOwner, VariableScope } from '../variables';
import type { Client } from './client';
import { mayBeStateKey, sessionKeys, shelfKeys } from './keys';
import { ignoreForeignKey, scanKeys, scanSessions } from './scan';

const SCOPES: VariableScope[] = ['conversation', 'user'];

/** One step of a scan, with what `itemsAt` makes of each key. */
async function scanStep<Item>(
	client: Client,
	from: string,
	itemsAt: (key: string) => Promise<Item[]>,
): Promise<InventoryStep<Item>> {
	const { keys, cursor } = await scanKeys(client, from, `*${RESERVED}*`, INVENTORY_STEP);
	const found = await Promise.all(keys.map((key) => itemsAt(key).catch(ignoreForeignKey)));
	return { items: found.flat(), cursor: cursor || undefined };
}

export async function sessionInventory(client: Client, prefix: string, now: number, from = '') {
	const options = { from, now, withoutEntries: true, count: INVENTORY_STEP };
	const { sessions, cursor } = await scanSessions(client, prefix, options);
	return { items: sessions.map(({ storedKey }) => storedKey), cursor: cursor || undefined };
}

export function shelfInventory(client: Client, prefix: string, from = '') {
	const [start] = shelfKeys(prefix, '').keys;
	return scanStep(client, from, async (key) => {
		const [list, name] = mayBeStateKey(start, key) ? await client.hmget(key, 'shelf', 'name') : [];
		return list?.startsWith(start) ? [name ?? list.slice(start.length)] : [];
	});
}

export function ownerInventory(client: Client, prefix: string, now: number, from = '') {
	return scanStep(client, from, async (hash): Promise<ListedOwner[]> => {
		const scope = SCOPES.find((each) => hash.endsWith(RESERVED + each));
		if (!scope || !hash.startsWith(prefix)) return [];
		const [idle, lifetimeMs] = await Promise.all([client.hget(hash, 'idle'), client.pttl(hash)]);
		const key = hash.slice(prefix.length, -(RESERVED + scope).length);
		// A key has no time to live if a tool has copied it without one.
		if (idle === null && lifetimeMs < 0) return [{ scope, key }];
		return [{ scope, key, idleUntil: Number(idle ?? now + lifetimeMs) }];
	});
}

export async function documentNames(client: Client, prefix: string, holder: Holder, key: string) {
	const [, state] = (holder === 'shelf' ? shelfKeys(prefix, key) : sessionKeys(prefix + key)).keys;
	const fields = await client.hkeys(state);
	return fields.filter((field) => field.startsWith('t:')).map((field) => field.slice(2));
}
