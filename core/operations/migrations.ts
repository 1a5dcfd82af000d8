// Numbered migrations of what a namespace holds. A change to one document's shape belongs in that
// document's `upgrade`. These are for the changes that need more than the document. Each can run twice.
import { Pause, PAUSED_DIRECTORIES, UNKNOWN_START } from '../features/hand-off/pause';
import { directoryName, PAUSE_READING, putInDirectories } from '../features/hand-off/paused-lists';
import { defineMetadata } from '../lifecycle/kinds';
import { isFromUser } from '../messages/message';
import type { CacheKind } from '../runtime/runtime';
import { type Scope, scopeAt, type StoreScope } from '../scope/scope';
import { allIn } from '../storage/directories';
import { entriesBackFrom, type Page } from '../storage/paging';
import { update } from '../storage/update';
import { namespaceShelf } from './catch-up';
import { previewsInBatches } from './overview';

/** How many of the migrations have run. */
export const MigrationsDone = defineMetadata<number>({
	name: 'migrations',
	home: 'namespace',
	empty: () => 0,
});

/** The pause began after the bot's last reply to an earlier message, so the message after that dates it. */
async function estimateStartOfPause({ session }: Scope, page: Page): Promise<number> {
	let firstUnanswered: number | undefined;
	for await (const { message, at } of entriesBackFrom(session, page)) {
		if (message?.type === 'ai' && firstUnanswered !== undefined) break;
		if (isFromUser(message)) firstUnanswered = at ?? firstUnanswered;
	}
	return Math.round(firstUnanswered ?? page.entries.at(-1)?.at ?? page.now);
}

/** Format 2 did not record when a pause began, and listed paused conversations in one directory of its own. */
async function datePauses(scope: StoreScope): Promise<void> {
	const { store, namespace } = scope;
	const older = store.directory(PAUSED_DIRECTORIES + JSON.stringify(namespace));
	const unlisted = await allIn(older);
	const listed = await allIn(store.directory(directoryName('paused', namespace)));
	for await (const previews of previewsInBatches(scope, [...unlisted, ...listed])) {
		for (const preview of previews) {
			const pause = Pause.from(preview.page);
			if (!pause || (pause.since !== UNKNOWN_START && !unlisted.includes(preview.listed))) continue;
			const conversation = scopeAt(scope, preview.listed.storedKey);
			await update(conversation.session, PAUSE_READING, async (tx) => {
				const current = tx.get(Pause);
				if (current?.since !== UNKNOWN_START) return;
				tx.set(Pause, { ...current, since: await estimateStartOfPause(conversation, tx.read) });
			});
			await putInDirectories(conversation, {});
		}
	}
	if (unlisted.length > 0) await older.remove(unlisted);
}

const MIGRATIONS = [datePauses];

/** The namespaces that this process knows to be up to date. */
const MIGRATED: CacheKind<true> = { maxBytes: 2 ** 20 };

/** Runs the migrations that the namespace has not had. */
export async function migrateNamespace(scope: StoreScope): Promise<void> {
	const shelf = namespaceShelf(scope);
	if (scope.runtime.cache(MIGRATED).get(shelf.id)) return;
	await update(shelf, { documents: [MigrationsDone] }, async (tx) => {
		const due = MIGRATIONS.slice(tx.get(MigrationsDone));
		for (const migrate of due) await migrate(scope);
		if (due.length > 0) tx.set(MigrationsDone, MIGRATIONS.length);
	});
	scope.runtime.cache(MIGRATED).set(shelf.id, true);
}
