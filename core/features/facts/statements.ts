// Looks for what a user said about something, when no fact has it.
import { isFromUser, textOf } from '../../messages/message';
import type { Scope } from '../../scope/scope';
import type { User } from '../../scope/user';
import { pagesOf } from '../../storage/paging';
import { isWithheld } from '../../users/workflows';
import { paced } from '../../util/timing';
import { concernsUser, conversationsOfUser } from './history';

const MAX_SENTENCE_CHARS = 300;
const QUESTION = /[?？؟]\s*$/;

export interface Statements {
	/** The user's own sentences that have it, without their questions. */
	sentences: string[];
	/** Such a sentence has been forgotten before. */
	wasForgotten: boolean;
}

/** Stops reading once it has found more than `limit`. */
export async function statementsWith(
	scope: Scope,
	user: User,
	matches: (sentence: string) => boolean,
	limit: number,
): Promise<Statements> {
	const sentences = new Set<string>();
	let wasForgotten = false;
	for await (const { scope: within, first } of conversationsOfUser(scope, user, {
		documents: [],
	})) {
		// The agent sees all of the conversation that it is in, whichever workflow wrote there.
		const isCurrent = within.session.storedKey() === scope.session.storedKey();
		for await (const { entries } of pagesOf(within.session, 'oldest', {
			first,
			resultChars: 0,
			textChars: 4000,
		})) {
			for (const entry of entries) {
				const { message } = entry;
				if (!isFromUser(message) || !concernsUser(entry, user)) continue;
				if (!isCurrent && isWithheld(scope, entry)) continue;
				const said = textOf(message.content)
					.split(/(?<=[.!?]\s|[。！？\n])/)
					.map((sentence) => sentence.trim());
				const found = await paced(() =>
					said.filter((sentence) => !QUESTION.test(sentence) && matches(sentence)),
				);
				if (entry.forgotten) wasForgotten ||= found.length > 0;
				else
					for (const sentence of found)
						sentences.add(sentence.slice(0, MAX_SENTENCE_CHARS).toWellFormed());
			}
			if (sentences.size > limit) return { sentences: [...sentences], wasForgotten };
		}
	}
	return { sentences: [...sentences], wasForgotten };
}
