// An execution cannot write into a chat window that another one answered. So a colleague's reply waits
// for the visitor's next message, or for a reload.
import { RECENT_ENTRIES } from '../../conversation/recent';
import { defineMetadata } from '../../lifecycle/kinds';
import { isFromUser, kindOf, textOf } from '../../messages/message';
import type { Scope } from '../../scope/scope';
import { resultOf, update } from '../../storage/update';

/** The time of the last colleague's message that the window has had. */
export const ShownUntil = defineMetadata<number | undefined>({
	name: 'shownUntil',
	home: 'conversation',
	empty: () => undefined,
});

/**
 * The colleagues' messages that the window has not had, which count as shown from now on. `writingSince`
 * is when the visitor's present messages began.
 */
export async function takeUnseenReplies(scope: Scope, writingSince = Infinity): Promise<string[]> {
	const reading = { documents: [ShownUntil], entries: RECENT_ENTRIES };
	const updated = await update(scope.session, reading, (tx) => {
		const { entries } = tx.read;
		const lastVisit = entries.findLast(
			({ message, at = 0 }) => isFromUser(message) && at < writingSince,
		);
		const since = tx.get(ShownUntil) ?? (lastVisit?.at ?? 0) - 1;
		const unseen = entries.flatMap(({ message, at = 0 }) =>
			message && kindOf(message) === 'operator' && at > since
				? { at, text: textOf(message.content) }
				: [],
		);
		if (unseen.length > 0) tx.set(ShownUntil, Math.max(...unseen.map(({ at }) => at)));
		return unseen.map(({ text }) => text);
	});
	return resultOf(updated);
}
