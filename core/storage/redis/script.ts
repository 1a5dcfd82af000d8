import { hash } from 'node:crypto';

import { messageOf } from '../../util/errors';
import type { Client } from './client';

type Argument = string | number | Buffer;

export type Script<Reply> = (client: Client, keys: string[], args: Argument[]) => Promise<Reply>;

export function sha1(text: string): string {
	return hash('sha1', text);
}

/** A fixed Lua script, sent in full only to a server that does not know it. */
export function script<Reply>(source: string, replies: 'text' | 'bytes' = 'text'): Script<Reply> {
	const digest = sha1(source);
	return async (client, keys, args) => {
		const send = (command: string, first: string) => {
			const all = [first, keys.length, ...keys, ...args];
			return replies === 'bytes' ? client.callBuffer(command, all) : client.call(command, all);
		};
		try {
			return (await send('evalsha', digest)) as Reply;
		} catch (error) {
			if (!messageOf(error).startsWith('NOSCRIPT')) throw error;
			return (await send('eval', source)) as Reply;
		}
	};
}
