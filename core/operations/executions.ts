// n8n's saved executions hold what was said too, and the stamps tell which ones.
import { Gate, messagesIn } from '../features/gate/state';
import { executionsOf } from '../features/gate/ticket';
import type { Session } from '../storage/contract';
import { NO_TEXT, type Page, pagesOf } from '../storage/paging';
import { usersOf } from '../users/access';

/** Collects the IDs of the executions that brought or stored some messages. */
export class Executions {
	private readonly ids = new Set<string>();

	/** Takes a page's messages, and those at the gate if it was read with `Gate`. `userId` limits both to one user's. */
	add(page: Page, userId?: string): void {
		const isWanted = (users: unknown[]) => userId === undefined || users.includes(userId);
		const stored = page.entries.filter((entry) => isWanted(usersOf(entry)));
		const waiting = messagesIn(Gate.from(page)).filter(({ user }) => isWanted([user]));
		for (const { execution } of stored) if (execution) this.ids.add(execution);
		for (const id of executionsOf([...stored, ...waiting])) this.ids.add(id);
	}

	async addFrom(session: Session, userId?: string): Promise<void> {
		for await (const page of pagesOf(session, 'oldest', { ...NO_TEXT, documents: [Gate.name] }))
			this.add(page, userId);
	}

	/** Oldest first, where the IDs are numbers. */
	list(): string[] {
		return [...this.ids].sort((a, b) => a.length - b.length || (a < b ? -1 : 1));
	}
}
