// Tells a real conversation from one that a colleague's wrong key has made.
import { Gate } from '../features/gate/state';
import { kindOf } from '../messages/message';
import type { ReadEntry } from '../messages/turns';
import type { Session } from '../storage/contract';
import { NO_TEXT, pagesOf } from '../storage/paging';

export interface Presence {
	/** It has more than pauses, colleagues' messages and notes. */
	existed: boolean;
	seenByGate: boolean;
}

function isFromColleague({ message }: ReadEntry): boolean {
	const kind = message && kindOf(message);
	return kind === 'operator' || kind === 'note';
}

export async function presenceOf(session: Session): Promise<Presence> {
	const reading = { ...NO_TEXT, firstPage: 4, documents: [Gate.name] };
	for await (const { entries, documents } of pagesOf(session, 'oldest', reading)) {
		if (documents.has(Gate.name)) return { existed: true, seenByGate: true };
		if (!entries.every(isFromColleague)) return { existed: true, seenByGate: false };
	}
	return { existed: false, seenByGate: false };
}
