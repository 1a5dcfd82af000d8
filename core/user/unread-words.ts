import { cutToChars } from '../messages/tokens';
import { type Change, changeKnowledge, type Words } from './knowledge';
import type { User } from './user';

const MAX_UNREAD = 100;
const MAX_WORDS_CHARS = 2000;

/** Keeps a turn's words for the model to read. Gives false when the user was erased meanwhile. */
export async function noteWords(user: User, said: Words, change: Change): Promise<boolean> {
	const text = cutToChars(said.text, MAX_WORDS_CHARS);
	return await changeKnowledge(
		user,
		({ unread }) => {
			const words = [...unread.words, { ...said, text }].slice(-MAX_UNREAD);
			return { unread: { ...unread, words, turnsSinceCall: unread.turnsSinceCall + 1 } };
		},
		change,
	);
}
