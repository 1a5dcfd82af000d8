// The one way to change stored messages. A changed message is replaced where it stands. No store can
// delete from the middle of a conversation, so the messages after a deleted one are written again.
import { applyInConversation, Counts, documentsFor } from '../lifecycle/apply';
import type { EventName, Events, Replacement, Rewrite } from '../lifecycle/events';
import { fileIdsOf } from '../messages/attached-files';
import { type ReadEntry, readEntry } from '../messages/turns';
import type { Scope } from '../scope/scope';
import { LAST_POSITION, type NewEntry, type Position } from '../storage/contract';
import { NO_TEXT, pageAt, pagesOf } from '../storage/paging';
import { Transaction } from '../storage/transaction';
import { type Reading, update } from '../storage/update';
import { authorOf, usersOf } from '../users/access';

type RewritingEvent = Exclude<EventName, 'trimmed' | 'overridden' | 'deleted'>;

export interface Edit<Name extends RewritingEvent> {
	/** No entry before this one changes. */
	from: Position;
	/** For an edit that deletes nothing: the only entries that change, which spares reading the others. */
	positions?: Position[];
	/** What an entry becomes. Null deletes it, and undefined keeps it. */
	change(entry: ReadEntry): NewEntry | null | undefined;
	event(rewrite: Rewrite): Events[Name];
	/** Users whom it concerns though none of their entries may change. */
	users?: string[];
}

export interface Rewritten {
	replacedMessages: number;
	deletedMessages: number;
	removed: Counts;
}

/** What an edit does to the stored entries. */
class EditPlan {
	readonly replaced: Replacement[] = [];
	/** The entries that follow the first deleted one, as they will be written again. */
	readonly moved: NewEntry[] = [];
	readonly saveIds = new Set<string | undefined>();
	readonly takenBack = new Map<string, Set<string | undefined>>();
	readonly deletedFiles: string[] = [];
	readonly users = new Set<string>();
	firstChanged?: ReadEntry;
	firstDeleted?: ReadEntry;
	newest: Position | null = null;
	deletedMessages = 0;

	/** Takes the entries in order, each with what becomes of it. */
	add(entry: ReadEntry, change: NewEntry | null | undefined): void {
		this.newest = entry.position;
		if (change === undefined && !this.firstDeleted) return;
		for (const id of usersOf(entry)) this.users.add(id);
		if (change !== undefined) {
			this.firstChanged ??= entry;
			this.saveIds.add(entry.saveId);
		}
		if (change === null) this.addDeleted(entry);
		else if (this.firstDeleted) this.moved.push(change ?? { raw: entry.raw, at: entry.at });
		else if (change)
			this.replaced.push({
				before: entry,
				after: readEntry({ ...change, position: entry.position }),
			});
	}

	private addDeleted(entry: ReadEntry): void {
		this.firstDeleted ??= entry;
		this.deletedMessages++;
		this.deletedFiles.push(...fileIdsOf(entry.message));
		const author = authorOf(entry);
		if (author === undefined) return;
		this.takenBack.set(author, (this.takenBack.get(author) ?? new Set()).add(entry.saveId));
	}
}

async function planOf({ session }: Scope, edit: Edit<RewritingEvent>): Promise<EditPlan> {
	const plan = new EditPlan();
	const pages = edit.positions
		? [await pageAt(session, edit.positions)]
		: pagesOf(session, 'oldest', { from: edit.from });
	for await (const { entries } of pages)
		for (const entry of entries) plan.add(entry, edit.change(entry));
	return plan;
}

/** What an update must read, for `editIn` to be used in it. */
export function readingForEdit(scope: Scope, name: RewritingEvent): Reading {
	return { documents: documentsFor(scope, name), entries: { ...NO_TEXT, end: 'oldest', count: 1 } };
}

/** Adds an edit, with all that follows from it, to an update. */
export async function editIn<Name extends RewritingEvent>(
	tx: Transaction,
	scope: Scope,
	{ name, edit, removed }: { name: Name; edit: Edit<Name>; removed?: Counts },
): Promise<Pick<EditPlan, 'replaced' | 'deletedMessages'>> {
	const plan = await planOf(scope, edit);
	const { firstChanged, firstDeleted, replaced, moved } = plan;
	const movedFrom = firstDeleted?.position ?? LAST_POSITION;
	// Even an edit that changes no entry starts a new revision, which stops the turns that are under way.
	tx.changeLog({ dropFrom: movedFrom, append: moved });
	if (replaced.length > 0)
		tx.changeLog({
			replace: replaced.map(({ after: { position, raw, at } }) => ({ position, raw, at })),
		});
	// An entry that arrives meanwhile must be moved too, and must get the same treatment as the others.
	if (!edit.positions) tx.expect({ newest: plan.newest });
	// This fails when a trim has deleted entries that the edit would write again.
	if (firstChanged)
		tx.expect({ span: { from: firstChanged.position, count: 0, anchor: firstChanged } });

	const oldest = tx.read.entries[0]?.position ?? movedFrom;
	const event = edit.event({
		conversation: scope.session.storedKey(),
		from: firstChanged?.position ?? LAST_POSITION,
		movedFrom,
		moved,
		replaced,
		saveIds: plan.saveIds,
		takenBack: plan.takenBack,
		deletedFiles: plan.deletedFiles,
		leavesNoMessage: moved.length + replaced.length === 0 && movedFrom <= oldest,
	});
	await applyInConversation(tx, scope, { name, event, removed }, [
		...plan.users,
		...(edit.users ?? []),
	]);
	return plan;
}

/**
 * Makes the edit that `choose` gives, and keeps what is stored meanwhile. It is chosen again only when
 * another edit or a trim came first, so that an Undo does not move on to a newer turn. Gives undefined
 * when nothing was chosen.
 */
export async function rewrite<Name extends RewritingEvent>(
	scope: Scope,
	name: Name,
	choose: (revision: string) => Promise<Edit<Name> | undefined>,
): Promise<Rewritten | undefined> {
	const removed = new Counts();
	let chosen: { revision: string; edit?: Edit<Name> } | undefined;
	const { result } = await update(scope.session, readingForEdit(scope, name), async (tx) => {
		const { revision, entries } = tx.read;
		const oldest = entries[0]?.position ?? LAST_POSITION;
		if (!chosen?.edit || chosen.revision !== revision || chosen.edit.from < oldest)
			chosen = { revision, edit: await choose(revision) };
		const { edit } = chosen;
		if (!edit) return undefined;
		const { deletedMessages, replaced } = await editIn(tx, scope, { name, edit, removed });
		return { deletedMessages, replacedMessages: replaced.length, removed };
	});
	return result;
}
