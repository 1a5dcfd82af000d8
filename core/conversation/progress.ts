// When a conversation began, and how many turns it has had. Each save carries both forward in a stamp, so the
// newest messages tell them, also after the oldest have been trimmed.
import type { Progress } from '../messages/codec';
import { isFromUser } from '../messages/message';
import type { ReadEntry } from '../messages/turns';

type Counted = Pick<ReadEntry, 'message' | 'progress'> & { at?: number | null };

/**
 * The progress after the last of a conversation's newest entries. `more` says that there are older ones.
 * Gives undefined where those would have to be read, as in a long conversation from another program.
 */
export function progressOf(entries: Counted[], more: boolean): Progress | undefined {
	let progress: Progress | undefined = more ? undefined : [0, entries[0]?.at ?? null];
	for (const [index, entry] of entries.entries()) {
		const startsTurn = isFromUser(entry.message) && !isFromUser(entries[index - 1]?.message);
		if (progress && startsTurn) progress = [progress[0] + 1, progress[1]];
		// Turns that overlapped have the same number, and counting on from the first of them corrects that.
		if (entry.progress && (!progress || entry.progress[0] >= progress[0]))
			progress = entry.progress;
	}
	return progress;
}
