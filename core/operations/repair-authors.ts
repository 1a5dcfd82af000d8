// A colleague's message once made its node's User Key an author, and so a private chat a group.
import { isIrreplaceable, SUMMARY, summaryIn } from '../features/summary/document';
import { commitOf, CONFLICT, untilCommitted } from '../storage/documents';
import { NO_TEXT, pagesOf } from '../storage/paging';
import type { Scope } from '../scope/scope';
import { authorsAmong, usersOf } from '../users/access';
import { AUTHORS, authorsChanges, authorsIn, withAuthors } from '../users/authors';

/** Counts as authors only those who have a user's message in the conversation. Gives who they are. */
export async function repairAuthors(
	scope: Scope,
): Promise<{ userKeys: string[]; shared: boolean }> {
	const { session, key, observer } = scope;
	return await untilCommitted(async () => {
		const read = await session.read({ documents: [AUTHORS, SUMMARY] });
		const [writers, stamped] = [new Set<string>(), new Set<string>()];
		for await (const { entries } of pagesOf(session, 'oldest', NO_TEXT)) {
			for (const id of authorsAmong(entries)) writers.add(id);
			for (const id of entries.flatMap(usersOf)) stamped.add(id);
		}
		const recorded = authorsIn(read);
		const summary = summaryIn(read);
		const untraceable =
			summary && isIrreplaceable(summary, scope.retention)
				? (recorded?.ids.filter((id) => !stamped.has(id)) ?? [])
				: [];
		if (untraceable.length > 0) {
			observer.warn(
				'A user with no stored message still counts, because the summary may hold their words. Remove the summary with an empty Set Summary, and run this again.',
			);
		}
		const authors = withAuthors({ ids: untraceable, shared: false, key }, writers);
		const commit = commitOf(authorsChanges(read, authors), { expect: { revision: read.revision } });
		if (recorded && !(await session.commit(commit))) return CONFLICT;
		return { userKeys: authors.ids, shared: authors.shared };
	});
}
