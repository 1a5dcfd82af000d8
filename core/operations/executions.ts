// n8n's saved executions hold what was said too, and the stamps tell which ones.
import type { ReadEntry } from '../messages/turns';
import type { Session } from '../storage/contract';
import { NO_TEXT, pagesOf } from '../storage/paging';

/** Collects the IDs of the executions that stored some messages. */
export class Executions {
	private readonly ids = new Set<string>();

	add(entries: ReadEntry[]): void {
		for (const { execution } of entries) if (execution) this.ids.add(execution);
	}

	async addFrom(session: Session, isWanted: (entry: ReadEntry) => boolean): Promise<void> {
		for await (const { entries } of pagesOf(session, 'oldest', NO_TEXT))
			this.add(entries.filter(isWanted));
	}

	/** Oldest first, where the IDs are numbers. */
	list(): string[] {
		return [...this.ids].sort((a, b) => a.length - b.length || (a < b ? -1 : 1));
	}
}
