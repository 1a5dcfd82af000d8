// The one way to change stored entries: those from the first changed one on are written again, atomically.
import { commitOf, CONFLICT, untilCommitted } from '../storage/documents';
import { applyToConversation, Counts, documentsFor } from '../lifecycle/apply';
import type { EventName, Events, Rewrite } from '../lifecycle/events';
import { firstMatching, OLDEST_ENTRY, pagesOf } from '../storage/paging';
import { restamped, type Stamp } from '../messages/codec';
import type { ReadEntry } from '../messages/turns';
import type { Scope } from '../scope/scope';
import { LAST_POSITION, type NewEntry, type Position, type Snapshot } from '../storage/contract';
import { authorOf, usersOf } from '../users/access';

/** The events that write messages again. */
type RewritingEvent = Exclude<EventName, 'trimmed' | 'expired' | 'overridden' | 'deleted'>;

export interface Edit<Name extends RewritingEvent> {
	/** No entry before this one changes. */
	from: Position;
	/** What an entry becomes. Null deletes it, and undefined keeps it. */
	change(entry: ReadEntry): NewEntry | null | undefined;
	event(rewrite: Rewrite): Events[Name];
	/** Users whom it concerns though none of their entries may change. */
	users?: string[];
}

export interface Rewritten {
	deletedMessages: number;
	removed: Counts;
}

/** Reads from where an edit begins, a page at a time, and works out what stands there afterwards. */
async function tailAfter({ session }: Scope, edit: Edit<RewritingEvent>) {
	const tail = {
		append: [] as NewEntry[],
		firstChanged: undefined as ReadEntry | undefined,
		newest: null as Position | null,
		turns: new Set<string | undefined>(),
		takenBack: new Map<string, Set<string | undefined>>(),
		users: new Set(edit.users),
		deletedMessages: 0,
	};
	for await (const { entries } of pagesOf(session, 'oldest', { from: edit.from })) {
		for (const entry of entries) {
			const change = edit.change(entry);
			tail.newest = entry.position;
			if (change !== undefined) tail.firstChanged ??= entry;
			if (!tail.firstChanged) continue;
			for (const id of usersOf(entry)) tail.users.add(id);
			if (change !== undefined) tail.turns.add(entry.turn);
			if (change !== null) {
				tail.append.push(change ?? { raw: entry.raw, at: entry.at });
				continue;
			}
			tail.deletedMessages++;
			const author = authorOf(entry);
			if (author !== undefined)
				tail.takenBack.set(author, (tail.takenBack.get(author) ?? new Set()).add(entry.turn));
		}
	}
	return tail;
}

async function tryEdit<Name extends RewritingEvent>(
	scope: Scope,
	{ name, edit, removed }: { name: Name; edit: Edit<Name>; removed: Counts },
	read: Snapshot,
): Promise<Rewritten | typeof CONFLICT> {
	const { session } = scope;
	const { append, firstChanged, newest, turns, takenBack, users, deletedMessages } =
		await tailAfter(scope, edit);
	const from = firstChanged?.position ?? LAST_POSITION;
	const leavesNoMessage = append.length === 0 && from <= (read.entries[0]?.position ?? from);
	const conversation = session.storedKey();
	const event = edit.event({ conversation, from, turns, takenBack, leavesNoMessage });
	// The span fails when a trim has taken entries that would be written again.
	const span = firstChanged && { from, count: 0, anchor: firstChanged };
	const own = { expect: { revision: read.revision, newest, span }, dropFrom: from, append };
	const isDone = await applyToConversation(
		scope,
		{ name, event, removed },
		{ read, users, commit: (changes) => session.commit(commitOf(own, changes)) },
	);
	return isDone ? { deletedMessages, removed } : CONFLICT;
}

/**
 * Makes an edit, and keeps what is stored meanwhile after it. `choose` is asked again only when
 * another edit or a trim came first. Gives undefined when it chooses nothing.
 */
export async function rewrite<Name extends RewritingEvent>(
	scope: Scope,
	name: Name,
	choose: () => Promise<Edit<Name> | undefined>,
): Promise<Rewritten | undefined> {
	const [documents, removed] = [documentsFor(scope, name), new Counts()];
	let chosen: { revision: string; edit?: Edit<Name> } | undefined;
	return await untilCommitted(async () => {
		const read = await scope.session.read({ entries: OLDEST_ENTRY, documents });
		const oldest = read.entries[0]?.position ?? LAST_POSITION;
		if (!chosen?.edit || chosen.revision !== read.revision || chosen.edit.from < oldest)
			chosen = { revision: read.revision, edit: await choose() };
		const { edit } = chosen;
		return edit && (await tryEdit(scope, { name, edit, removed }, read));
	});
}

// Gives stored messages to another user. Their stamps change, so that no record elsewhere has to explain them.

export interface Reassignment<Name extends 'conversationLinked' | 'userMerged'> {
	name: Name;
	/** The users whose shelves it concerns. */
	users: string[];
	/** An entry's new users, or undefined when it keeps its own. */
	usersFor(entry: ReadEntry): Pick<Stamp, 'user' | 'users'> | undefined;
	event(rewritten: Rewrite, changed: ReadEntry[]): Events[Name];
}

/** Gives how many messages changed hands. */
export async function reassign<Name extends 'conversationLinked' | 'userMerged'>(
	scope: Scope,
	how: Reassignment<Name>,
): Promise<number> {
	let changed = new Map<bigint, ReadEntry>();
	await rewrite(scope, how.name, async () => {
		changed = new Map();
		return {
			from: await firstMatching(scope.session, (entry) => how.usersFor(entry) !== undefined),
			users: how.users,
			change(entry) {
				const users = how.usersFor(entry);
				if (!users) return undefined;
				changed.set(entry.position, entry);
				return restamped(scope.store.layout, entry, users);
			},
			event: (rewritten) => how.event(rewritten, [...changed.values()]),
		};
	});
	return changed.size;
}
