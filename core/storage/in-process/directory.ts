import type { Directory, Listed, Pages } from '../contract';
import { byTimeAndKey } from '../keys';

/** A sorted array. Most changes are at its end, where they cost little. */
class SortedDirectory implements Pages {
	private readonly sorted: Listed[] = [];
	private readonly times = new Map<string, number>();

	async page({ after, since = -Infinity, limit }: Parameters<Pages['page']>[0]) {
		const end = after ? this.placeOf(after) : this.sorted.length;
		const page = this.sorted.slice(Math.max(end - limit, 0), end);
		return page.filter(({ at }) => at >= since).reverse();
	}

	get size(): number {
		return this.times.size;
	}

	timeOf(storedKey: string): number | undefined {
		return this.times.get(storedKey);
	}

	set(storedKey: string, at: number): void {
		this.delete(storedKey);
		this.sorted.splice(this.placeOf({ storedKey, at }), 0, { storedKey, at });
		this.times.set(storedKey, at);
	}

	delete(storedKey: string): void {
		const at = this.times.get(storedKey);
		if (at === undefined) return;
		this.sorted.splice(this.placeOf({ storedKey, at }), 1);
		this.times.delete(storedKey);
	}

	/** The index of the first item that is not before this one. */
	private placeOf(wanted: Listed): number {
		let low = 0;
		let high = this.sorted.length;
		while (low < high) {
			const middle = (low + high) >> 1;
			if (byTimeAndKey(this.sorted[middle] ?? wanted, wanted) < 0) low = middle + 1;
			else high = middle;
		}
		return low;
	}
}

/** A store's directories. An empty directory is deleted, so that it takes no memory. */
export class Directories {
	private readonly byName = new Map<string, SortedDirectory>();
	/** By stored key, the directories that list it. */
	private readonly names = new Map<string, string[]>();

	named(name: string): Directory {
		const timeOf = (storedKey: string) => this.byName.get(name)?.timeOf(storedKey);
		return {
			page: async (query) => (await this.byName.get(name)?.page(query)) ?? [],
			raise: async (sessions) => {
				for (const { storedKey, at } of sessions)
					this.list(name, storedKey, Math.max(at, timeOf(storedKey) ?? at));
			},
			remove: async (sessions) => {
				for (const { storedKey, at } of sessions)
					if (timeOf(storedKey) === at) this.unlist(storedKey, name);
			},
		};
	}

	listedKeys(): Iterable<string> {
		return this.names.keys();
	}

	list(name: string, storedKey: string, at: number): void {
		const directory = this.byName.get(name) ?? new SortedDirectory();
		if (directory.timeOf(storedKey) === undefined) {
			this.names.set(storedKey, [...(this.names.get(storedKey) ?? []), name]);
		}
		directory.set(storedKey, at);
		this.byName.set(name, directory);
	}

	/** Removes a session from the directory named `only`, or else from all of them. */
	unlist(storedKey: string, only?: string): void {
		const names = this.names.get(storedKey) ?? [];
		for (const name of only === undefined ? names : [only]) {
			const directory = this.byName.get(name);
			directory?.delete(storedKey);
			if (directory?.size === 0) this.byName.delete(name);
		}
		const left = names.filter((name) => only !== undefined && name !== only);
		if (left.length > 0) this.names.set(storedKey, left);
		else this.names.delete(storedKey);
	}
}
