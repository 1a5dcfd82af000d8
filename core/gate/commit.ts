import { appendMessages } from '../conversation/append';
import { readEntries } from '../log';
import { commitOf, type DocumentChanges } from '../documents';
import { kindOf } from '../messages/marks';
import type { Scope } from '../scope';
import { fittedToHistory } from './size';
import type { Lease, Said } from './state';
import { asNewMessage } from './ticket';

/** A stored turn ends with a reply, and only a few messages can follow it while its lease lasts. */
const NEWEST = { end: 'newest', limit: 100, maxBytes: 2 ** 20, brief: true } as const;

async function wasAnswered({ session }: Scope, from: string): Promise<boolean> {
	const { entries } = await session.read({ entries: { ...NEWEST, from: BigInt(from) } });
	return (await readEntries(entries)).some(
		({ message }) => message?.type === 'ai' && (kindOf(message) ?? 'interrupted') === 'interrupted',
	);
}

/** The messages that an agent took up under these leases, and whose turn it never stored. */
export async function unansweredUnder(scope: Scope, leases: Lease[]): Promise<Said[]> {
	const unanswered: Said[] = [];
	for (const { answering } of leases) {
		if (!answering || (await wasAnswered(scope, answering.from))) continue;
		unanswered.push(...answering.messages);
	}
	return unanswered;
}

/** Changes the gate's documents, and in the same step adds the user's messages to the history. */
export async function commitWith(
	scope: Scope,
	messages: Said[],
	changes: DocumentChanges,
): Promise<boolean> {
	if (messages.length === 0) {
		return await scope.session.commit(
			commitOf(changes, { ttlSeconds: scope.retention.ttlSeconds || undefined }),
		);
	}
	return await appendMessages(scope, messages.map(fittedToHistory).map(asNewMessage), {
		also: changes,
	});
}
