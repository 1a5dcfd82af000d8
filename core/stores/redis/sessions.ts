import { encodeNested } from '../../history/codec';
import type { ChatStore, Entry, Session } from '../contract';
import { timeoutFor } from '../network/failure';
import * as scripts from './chat-scripts';
import type { RedisConnection } from './connection';
import { listKey, stateKey } from './keys';
import { findLookAlike } from './look-alike';
import { type Script, sha1 } from './script';

function toEntries([newest, entries]: scripts.PageReply): Entry[] {
	return entries.map((raw, age) => ({ position: newest - age, raw })).reverse();
}

function openSession(connection: RedisConnection, list: string): Session {
	const keys = [list, stateKey(list)];
	const call = <Reply>(script: Script<Reply>, ...args: Array<string | number>) =>
		connection.run((client) => script(client, keys, args));

	return {
		id: JSON.stringify([connection.id, list]),
		storedKey: () => list,

		async tail(limit, withSummary) {
			if (withSummary) connection.janitor.noteUse();
			const end = Number.MAX_SAFE_INTEGER;
			const reply = await call(scripts.readPage, 'before', end, limit, withSummary ? 1 : 0);
			const [, , stored] = reply;
			const summary = stored && { id: stored[0], text: stored[1], next: Number(stored[2]) };
			return { entries: toEntries(reply), summary };
		},

		before: (position, limit) => call(scripts.readPage, 'before', position, limit).then(toEntries),
		after: (position, limit) => call(scripts.readPage, 'after', position, limit).then(toEntries),

		async at(positions) {
			const sorted = positions.toSorted((a, b) => a - b);
			const found = await call(scripts.readAt, ...sorted);
			return sorted.flatMap((position, index) => {
				const raw = found[index];
				return typeof raw === 'string' ? { position, raw } : [];
			});
		},

		async append(turn, ttlSeconds) {
			const messages = encodeNested(turn);
			const ttlMs = Math.ceil(ttlSeconds * 1000);
			await connection.run(
				(client, isRetry) =>
					scripts.append(client, keys, [turn.id, ttlMs, isRetry ? 1 : 0, ...messages]),
				timeoutFor(messages.reduce((total, raw) => total + raw.length, 0)),
			);
		},

		async trim(turns, foldedOnly) {
			connection.janitor.noteUse();
			await call(scripts.trim, turns, foldedOnly ? 1 : 0);
		},

		async saveSummary({ id, text, replaces = '', folded, anchor }) {
			const args = [id, text, replaces, folded, anchor.position, sha1(anchor.raw)];
			return (await call(scripts.saveSummary, ...args)) === 1;
		},

		async clear() {
			await call(scripts.clear);
		},
	};
}

export function redisChatStore(connection: RedisConnection, prefix: string): ChatStore {
	return {
		session: (key) => openSession(connection, listKey(prefix, key)),
		findLookAlike: (key, likelyNamespaces) =>
			connection.run((client) => findLookAlike(client, prefix, key, likelyNamespaces)),
	};
}
