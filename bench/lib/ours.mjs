import { openMemory } from '../../scripts/lib/memory.mjs';
import { openPostgres, openRedis } from '../../scripts/lib/stores.mjs';

export const STORES = { postgres: 'Postgres', redis: 'Redis' };

/** Our store on the table and the keys that the peers use. */
export function ourStore(store, config, maxConnections = 10) {
	return store === 'redis'
		? openRedis(config, '').chats
		: openPostgres({ ...config, maxConnections }).chats;
}

/** A load and a save with the nodes' defaults, on a memory made anew as in an execution. */
export function ourTurn(chats) {
	return (key, input, output) => openMemory(chats.session(key)).turn(input, output);
}
