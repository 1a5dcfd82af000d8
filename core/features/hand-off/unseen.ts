// An execution cannot write into a chat window that another one answered. So a colleague's reply, or a nudge
// in the bot's name, waits for the visitor's next message. A reload shows it too, but perhaps in another tab.
import { NEWEST_ENTRY } from '../../conversation/append';
import {
	isAnswer,
	isBotsReply,
	isOutOfTurn,
	isReply,
	textForPeople,
} from '../../conversation/delivery';
import { readRecent } from '../../conversation/recent';
import { defineMetadata } from '../../lifecycle/kinds';
import { kindOf } from '../../messages/message';
import type { Scope } from '../../scope/scope';
import { update } from '../../storage/update';

/** The time of the last such message that went out to the window. */
export const ShownUntil = defineMetadata<number | undefined>({
	name: 'shownUntil',
	home: 'conversation',
	empty: () => undefined,
});

/** The replies that the window has not had. They count as shown only after `markShown`. */
export async function unseenReplies(scope: Scope): Promise<Array<{ at: number; text: string }>> {
	const page = await readRecent(scope, [ShownUntil]);
	// Older ones, as in an imported history, went out with or before an earlier answer.
	const lastAnswer = page.entries.findLast(
		({ message, execution }) =>
			isBotsReply(message) && isAnswer(message) && execution !== scope.execution,
	);
	const since = ShownUntil.from(page) ?? (lastAnswer?.at ?? 0) - 1;
	return page.entries.flatMap(({ message, at = 0 }) =>
		isReply(message) && (kindOf(message) === 'operator' || isOutOfTurn(message)) && at > since
			? { at, text: textForPeople(message) }
			: [],
	);
}

export async function markShown({ session }: Scope, until: number): Promise<void> {
	await update(session, { documents: [ShownUntil], entries: NEWEST_ENTRY }, (tx) => {
		const wasErased = tx.read.entries.length === 0;
		if (!wasErased && until > (tx.get(ShownUntil) ?? 0)) tx.set(ShownUntil, until);
	});
}
