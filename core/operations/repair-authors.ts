// A colleague's message once made its node's User Key an author, and so a private chat a group.
import { isIrreplaceable, Summary } from '../features/summary/document';
import type { Scope } from '../scope/scope';
import { NO_TEXT, pagesOf } from '../storage/paging';
import { resultOf, update } from '../storage/update';
import { authorsAmong, usersOf } from '../users/access';
import { Authors, noAuthors, withAuthors } from '../users/authors';

/** Counts as authors only those who have a user's message in the conversation. Gives who they are. */
export async function repairAuthors(
	scope: Scope,
): Promise<{ userKeys: string[]; shared: boolean }> {
	const { session, key, observer } = scope;
	const updated = await update(session, { documents: [Authors, Summary] }, async (tx) => {
		const writers = new Set<string>();
		const stamped = new Set<string>();
		for await (const { entries } of pagesOf(session, 'oldest', NO_TEXT)) {
			for (const id of authorsAmong(entries)) writers.add(id);
			for (const id of entries.flatMap(usersOf)) stamped.add(id);
		}
		const recorded = tx.get(Authors);
		const summary = tx.get(Summary);
		const mayHoldMore = summary && isIrreplaceable(summary, scope.retention);
		const untraceable = mayHoldMore ? (recorded?.ids.filter((id) => !stamped.has(id)) ?? []) : [];
		if (untraceable.length > 0) {
			observer.warn(
				'A user with no stored message still counts, because the summary may hold their words. Remove the summary with an empty Set Summary, and run this again.',
			);
		}
		const { workflow, anonymousUpTo } = recorded ?? {};
		const authors = withAuthors(
			{ ...noAuthors(key), ids: untraceable, workflow, anonymousUpTo },
			writers,
		);
		if (recorded) tx.set(Authors, authors);
		return { userKeys: authors.ids, shared: authors.shared };
	});
	return resultOf(updated);
}
