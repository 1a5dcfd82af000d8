import { type DocumentChanges, jsonDocument, jsonIn } from '../documents';
import { type ConversationKind, GOES, STAYS } from '../lifecycle/registry';
import type { Snapshot } from '../stores/contract';
import { keyDigest } from '../stores/keys';

export const SEEN = 'gateSeen';

const SEEN_MS = 86_400_000;
const MAX_SEEN = 1000;

type Sighting = [digest: string, at: number];

function digestOf(messageId: string): string {
	return keyDigest(messageId).toString('base64url', 0, 12);
}

function recentIn(snapshot: Snapshot): Sighting[] {
	return (jsonIn<Sighting[]>(snapshot, SEEN) ?? []).filter(([, at]) => snapshot.now - at < SEEN_MS);
}

export function wasSeen(snapshot: Snapshot, messageId: string): boolean {
	const digest = digestOf(messageId);
	return recentIn(snapshot).some(([other]) => other === digest);
}

export function seenChanges(snapshot: Snapshot, messageId: string): DocumentChanges {
	const sightings = [...recentIn(snapshot), [digestOf(messageId), snapshot.now]].slice(-MAX_SEEN);
	return { put: { [SEEN]: jsonDocument(sightings, { expiresAt: snapshot.now + SEEN_MS }) } };
}

export const SEEN_KIND: ConversationKind = {
	name: 'Message IDs seen',
	home: 'conversation',
	holds: 'nobody',
	documents: [SEEN],
	on: {
		trimmed: STAYS,
		expired: GOES,
		edited: STAYS,
		overridden: STAYS,
		deleted: GOES,
		forgotten: STAYS,
		userErased: STAYS,
		conversationLinked: STAYS,
		userMerged: STAYS,
	},
	exported: null,
};
