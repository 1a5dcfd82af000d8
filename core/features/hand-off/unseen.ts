// An execution cannot write into a chat window that another one answered. So a colleague's reply waits
// for the visitor's next message, or for a reload.
import {
	commitOf,
	CONFLICT,
	jsonDocument,
	jsonIn,
	untilCommitted,
	versionsIn,
} from '../../storage/documents';
import { type ConversationKind, WITH_CONVERSATION } from '../../lifecycle/registry';
import { isFromUser, kindOf, textOf } from '../../messages/message';
import type { Scope } from '../../scope/scope';
import { hasFullRights } from '../../storage/rights';
import { readRecent } from '../gate/outgoing';

/** The time of the last colleague's message that the window has had. */
const SHOWN = 'shownUntil';

/**
 * The colleagues' messages that the window has not had, which count as shown from now on. `writingSince`
 * is when the visitor's present messages began.
 */
export async function takeUnseenReplies(scope: Scope, writingSince = Infinity): Promise<string[]> {
	return await untilCommitted(async () => {
		const page = await readRecent(scope, [SHOWN]);
		const lastVisit = page.entries.findLast(
			({ message, at = 0 }) => isFromUser(message) && at < writingSince,
		);
		const since = jsonIn<number>(page, SHOWN) ?? (lastVisit?.at ?? 0) - 1;
		const unseen = page.entries.flatMap(({ message, at = 0 }) =>
			message && kindOf(message) === 'operator' && at > since
				? { at, text: textOf(message.content) }
				: [],
		);
		if (unseen.length === 0 || !hasFullRights(page)) return [];
		const commit = commitOf({
			expect: { documents: versionsIn(page, SHOWN) },
			put: { [SHOWN]: jsonDocument(Math.max(...unseen.map(({ at }) => at))) },
		});
		return (await scope.session.commit(commit)) ? unseen.map(({ text }) => text) : CONFLICT;
	});
}

export const SHOWN_KIND: ConversationKind = {
	name: 'Last reply shown',
	home: 'conversation',
	holds: 'nobody',
	documents: [SHOWN],
	on: WITH_CONVERSATION,
	exported: null,
};
