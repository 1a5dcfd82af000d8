import type { Directory } from '../contract';
import { SortedDirectory } from './directory';

/** A store's directories. One takes room only while it lists something. */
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

	/** From one directory, or from all. */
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
