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

/** A sweep ends at either limit. A step that meets only other programs' keys costs very little. */
const CHECKS_PER_SWEEP = 5000;
const STEPS_PER_SWEEP = 100;
const DIRECTORY_STEP = 200;
const AT_ONCE = 50;

/** A few at a time, so that no reply queues long behind them. Failures are ignored. */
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

	/** Returns the ms until there is more to do. */
	async sweep(): Promise<number | undefined> {
		let checks = 0;
		for (let step = 0; step < STEPS_PER_SWEEP && checks < CHECKS_PER_SWEEP; step++) {
			// Keys come first, because they hold users' words. A directory only names sessions.
			checks += await this.connection.run((client) =>
				this.cursor === undefined ? this.tidyDirectories(client) : this.tidyKeys(client),
			);
			if (this.cursor !== undefined || this.directories.size > 0) continue;
			const due = this.nextDue;
			this.nextDue = Infinity;
			this.cursor = '';
			return due < Infinity ? due - this.connection.now() : undefined;
		}
		return 0;
	}

	/** Returns how many keys it checked. A key of another type, or one that the ACL denies, is skipped. */
	private async tidyKeys(client: Client): Promise<number> {
		const { keys, cursor } = await scanKeys(client, this.cursor ?? '', `*${RESERVED}*`);
		await tidyEach(keys, (key) => this.tidyKey(client, key));
		this.cursor = cursor || undefined;
		return keys.length;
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

	/** Returns whether the session still has entries or documents. */
	private async tidySession(client: Client, { keys, isShelf }: RecordKeys): Promise<boolean> {
		const request = JSON.stringify({ now: this.connection.now(), isShelf });
		const [isAlive, soonest] = await tidy(client, keys, [request]);
		this.nextDue = Math.min(this.nextDue, Number(soonest ?? Infinity));
		return !!isAlive;
	}

	/** Each user has a small directory, so a step takes many. Returns how many listings it checked. */
	private async tidyDirectories(client: Client): Promise<number> {
		const some = [...this.directories].slice(0, AT_ONCE);
		const pages = await Promise.all(some.map(([key, from]) => this.nextPage(client, key, from)));
		const listings = pages.flat();
		await tidyEach(listings, async ({ directory, storedKey, at }) => {
			const list = (prefixOfDirectory(directory) ?? '') + storedKey;
			const isAlive =
				(await client.exists(list)) || (await this.tidySession(client, sessionKeys(list)));
			if (!isAlive) await replace(client, [directory], [storedKey, at, '']);
		});
		return listings.length;
	}

	private async nextPage(client: Client, directory: string, from: string) {
		const [cursor, members] = await client
			.zscan(directory, from, 'COUNT', DIRECTORY_STEP)
			.catch((): [string, string[]] => ['0', []]);
		if (cursor === '0') this.directories.delete(directory);
		else this.directories.set(directory, cursor);
		return toListed(members).map((listed) => ({ ...listed, directory }));
	}
}
