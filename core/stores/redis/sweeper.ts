import { Cluster } from 'ioredis';

import { RESERVED } from '../keys';
import { dropOrphanState } from './chat-scripts';
import type { Client } from './client';
import { stateKey } from './keys';
import { purge } from './variable-scripts';

type Run = <T>(operation: (client: Client) => Promise<T>) => Promise<T>;

const SCAN_COUNT = 1000;
const STEPS_PER_SWEEP = 10;

/**
 * Redis expires whole keys by itself. This finds what it cannot: variables that expire inside a
 * living hash, and the summary of a list that someone deleted by hand.
 */
export class Sweeper {
	private server = 0;
	private cursor = '0';
	private nextDue = Infinity;

	constructor(private readonly run: Run) {}

	/** Gives the ms until there is more to do. */
	async sweep(): Promise<number | undefined> {
		for (let step = 0; step < STEPS_PER_SWEEP; step++) {
			if (await this.run((client) => this.step(client))) {
				const due = this.nextDue;
				this.nextDue = Infinity;
				return due < Infinity ? due - Date.now() : undefined;
			}
		}
		return 0;
	}

	/** Gives true at the end of a pass over all servers. */
	private async step(client: Client): Promise<boolean> {
		const servers = client instanceof Cluster ? client.nodes('master') : [client];
		const server = servers[this.server] ?? client;
		const [cursor, keys] = await server.scan(
			this.cursor,
			'MATCH',
			`*${RESERVED}*`,
			'COUNT',
			SCAN_COUNT,
		);
		// A key that is no hash, or that this user may not touch, is not ours to tidy.
		await Promise.allSettled(keys.map((key) => this.tidy(client, key)));
		this.cursor = cursor;
		if (cursor !== '0') return false;
		this.server = (this.server + 1) % servers.length;
		return this.server === 0;
	}

	private async tidy(client: Client, key: string): Promise<void> {
		const [list, due] = await client.hmget(key, 'list', 'due');
		if (list && stateKey(list) === key) await dropOrphanState(client, [list, key], []);
		if (!due) return;
		const next = Number(due) > Date.now() ? due : await purge(client, [key], [Date.now()]);
		if (next) this.nextDue = Math.min(this.nextDue, Number(next));
	}
}
