import { randomUUID } from 'node:crypto';
import { rmSync } from 'node:fs';

import { openMemory } from '../../scripts/lib/memory.mjs';
import { scratchFolder } from '../../scripts/lib/processes.mjs';
import { OPEN } from '../../scripts/lib/stores.mjs';

export const SERVERS = { postgres: 'Postgres', redis: 'Redis' };
export const LASTING_STORES = { file: 'File', ...SERVERS };

const folder = scratchFolder('bench');
process.on('exit', () => rmSync(folder, { recursive: true, force: true }));

/** The file store, with its database. */
export const ourFile = () => OPEN.file(folder);

/** Our store on the table and the keys that the peers use. */
export function ourStore(store, config, { maxConnections = 10 } = {}) {
	if (store === 'file') return OPEN.file(config?.folder ?? folder).chats;
	if (store === 'redis') return OPEN.redis(config, '').chats;
	return OPEN.postgres({ ...config, maxConnections }).chats;
}

/** A load and a save with the nodes' defaults, on a memory made anew as in an execution. */
export function ourTurn(chats, options) {
	return (key, input, output) => openMemory(chats, key, options).turn(input, output);
}

/** The newest entries, as many as asked for. */
export async function newestOf(session, limit) {
	return (await session.read({ entries: { end: 'newest', limit, maxBytes: Infinity } })).entries;
}

export function commit(session, parts) {
	return session.commit({ id: randomUUID(), ...parts });
}
