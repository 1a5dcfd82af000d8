import { RESERVED } from '../keys';
import type { Client } from './client';
import { prefixOfDirectory, type RecordKeys, recordKeys, sessionKeys } from './keys';
import { scanKeys } from './scan';
import { replace, toListed } from './scripts/directory';
import { tidy } from './scripts/read';
import { purge } from './scripts/variables';

interface Connection {
	run<T>(operation: (client: Client) => Promise<T>): Promise<T>;
	now(): number;
}

const STEPS_PER_SWEEP = 3;
const DIRECTORY_STEP = 1000;
const AT_ONCE = 50;

/** A few at a time, so that no reply queues long behind them. Failures are passed over. */
async function tidyEach<Item>(items: Item[], tidyOne: (item: Item) => Promise<void>) {
	for (let from = 0; from < items.length; from += AT_ONCE) {
		await Promise.allSettled(items.slice(from, from + AT_ONCE).map(tidyOne));
	}
}

/**
 * Redis expires whole keys by itself. This finds what it cannot: what expires inside a living
 * hash, the documents of a list that someone deleted by hand, and dead sessions in directories.
 */
export class Sweeper {
	/** Undefined once this pass has seen all keys. */
	private cursor: string | undefined = '';
	/** The directories that this pass has found and not finished, each with its cursor. */
	private readonly directories = new Map<string, string>();
	private nextDue = Infinity;

	constructor(private readonly connection: Connection) {}

	/** Gives the ms until there is more to do. */
	async sweep(): Promise<number | undefined> {
		for (let step = 0; step < STEPS_PER_SWEEP; step++) {
			await this.connection.run((client) => this.step(client));
			if (this.cursor !== undefined || this.directories.size > 0) continue;
			const due = this.nextDue;
			this.nextDue = Infinity;
			this.cursor = '';
			return due < Infinity ? due - this.connection.now() : undefined;
		}
		return 0;
	}

	// A key of another type, or one that this user may not touch, is not ours to tidy.
	private async step(client: Client): Promise<void> {
		const [directory] = this.directories;
		if (directory) {
			const cursor = await this.tidyDirectory(client, ...directory).catch(() => '0');
			if (cursor === '0') this.directories.delete(directory[0]);
			else this.directories.set(directory[0], cursor);
			return;
		}
		const { keys, cursor } = await scanKeys(client, this.cursor ?? '', `*${RESERVED}*`);
		await tidyEach(keys, (key) => this.tidyKey(client, key));
		this.cursor = cursor || undefined;
	}

	private async tidyKey(client: Client, key: string): Promise<void> {
		if (prefixOfDirectory(key) !== undefined) return void this.directories.set(key, '0');
		const [list, shelf, ...deadlines] = await client.hmget(key, 'list', 'shelf', 'due', 'idle');
		const owner = list ?? shelf;
		const record = owner ? recordKeys(owner, !list) : undefined;
		if (record?.keys[1] === key) await this.tidySession(client, record);
		const now = this.connection.now();
		const due = Math.min(...deadlines.map((at) => Number(at ?? Infinity)));
		const next = due > now ? due : await purge(client, [key], [now]);
		this.nextDue = Math.min(this.nextDue, Number(next ?? Infinity));
	}

	/** Gives whether anything is left of it. */
	private async tidySession(client: Client, { keys, isShelf }: RecordKeys): Promise<boolean> {
		const request = JSON.stringify({ now: this.connection.now(), isShelf });
		const [isAlive, soonest] = await tidy(client, keys, [request]);
		this.nextDue = Math.min(this.nextDue, Number(soonest ?? Infinity));
		return !!isAlive;
	}

	private async tidyDirectory(client: Client, key: string, from: string): Promise<string> {
		const prefix = prefixOfDirectory(key) ?? '';
		const [cursor, members] = await client.zscan(key, from, 'COUNT', DIRECTORY_STEP);
		await tidyEach(toListed(members), async ({ storedKey, at }) => {
			const list = prefix + storedKey;
			const isAlive =
				(await client.exists(list)) || (await this.tidySession(client, sessionKeys(list)));
			if (!isAlive) await replace(client, [key], [storedKey, at, '']);
		});
		return cursor;
	}
}
