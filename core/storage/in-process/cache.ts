import { LRUCache } from 'lru-cache';

import { INVENTORY_STEP, type InventoryStep } from '../contract';
import { inventoryStep } from '../rules';
import { SweepTimer } from '../sweep-timer';
import { Directories } from './directory';

export interface CacheItem {
	bytes: number;
	/** ms since 1970. */
	expiresAt: number;
	/** Drops the parts that have expired, and returns the time at which the next one will. */
	purge?(now: number): number;
	/** Called when the item has expired or was evicted. */
	dropped?(): void;
}

const ITEM_OVERHEAD_BYTES = 700;

/** V8 may keep any string at two bytes a character. */
export function bytesOfText(text: string): number {
	return text.length * 2 + 64;
}

/** Holds all in-process data under one size limit, and evicts the least recently used item first. */
export class ProcessCache {
	// Each `put` wraps its item in a new object, because lru-cache measures a value only when it is
	// replaced.
	private readonly items: LRUCache<string, { item: CacheItem }>;
	private readonly directories = new Map<string, Directories>();
	private readonly sweepTimer = new SweepTimer(async () => this.sweep());

	constructor(readonly maxBytes: number) {
		this.items = new LRUCache({
			maxSize: maxBytes,
			dispose: ({ item }, _key, reason) => reason !== 'set' && item.dropped?.(),
		});
	}

	get bytes(): number {
		return this.items.calculatedSize;
	}

	directoriesOf(owner: string): Directories {
		const directories = this.directories.get(owner) ?? new Directories();
		this.directories.set(owner, directories);
		return directories;
	}

	/** The most that one item under this key can hold. */
	roomFor(key: string): number {
		return this.maxBytes - ITEM_OVERHEAD_BYTES - bytesOfText(key);
	}

	get(key: string): CacheItem | undefined {
		const item = this.items.get(key)?.item;
		if (!item || item.expiresAt > Date.now()) return item;
		this.items.delete(key);
		return undefined;
	}

	/** One step through the keys that have one of some starts, in their order. It counts as no use of them. */
	inventory(starts: string[], after = ''): InventoryStep {
		const isWanted = (key: string) => key > after && starts.some((start) => key.startsWith(start));
		const keys = [...this.items.keys()].filter(isWanted).sort();
		return inventoryStep(keys.slice(0, INVENTORY_STEP), (last) => last);
	}

	put(key: string, item: CacheItem): void {
		const now = Date.now();
		const due = Math.min(item.expiresAt, item.purge?.(now) ?? Infinity);
		const size = this.maxBytes - this.roomFor(key) + item.bytes;
		this.items.set(key, { item }, { size });
		if (due < Infinity) this.sweepTimer.wakeIn(due - now);
	}

	delete(key: string): void {
		this.items.delete(key);
	}

	sweep(): number | undefined {
		const now = Date.now();
		let due = Infinity;
		for (const [key, { item }] of [...this.items.entries()]) {
			if (item.expiresAt <= now) this.items.delete(key);
			else due = Math.min(due, item.expiresAt, item.purge?.(now) ?? Infinity);
		}
		return due < Infinity ? due - now : undefined;
	}
}

/** A cache key is a JSON list of what it is, whose it is, and its name. This is how it starts. */
export function keyStart(kind: string, owner: string): string {
	return `${JSON.stringify([kind, owner]).slice(0, -1)},`;
}
