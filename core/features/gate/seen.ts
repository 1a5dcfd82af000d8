// The IDs of the messages that a conversation has had, so that one which is delivered twice is skipped.
import { defineMetadata } from '../../lifecycle/kinds';
import { DocumentType, expiresAfter } from '../../storage/documents';
import { keyDigest } from '../../storage/keys';
import { Transaction } from '../../storage/transaction';

const KEPT_MS = 86_400_000;
const MAX_SEEN = 1000;
/** Past `most`, the latest IDs are cut back to `least`. */
const LATEST_IDS = { least: 4, most: 24 };
/** In the place of a text's check, this matches every text. */
const ANY_TEXT = '*';

type SeenId = [id: string, at: number, textCheck: string, sentAt?: number];

const FORMAT = {
	empty: (): SeenId[] => [],
	// Format 2 stored no check of the text.
	upgrade: (stored: Array<SeenId | [string, number]>) =>
		stored.map((seen): SeenId => (seen.length === 2 ? [...seen, ANY_TEXT] : seen)),
	lifetime: expiresAfter(KEPT_MS),
};

/** Each message writes the latest IDs again, so the older ones are kept in a document that seldom changes. */
const OlderSeenIds = new DocumentType({ ...FORMAT, name: 'gateSeenOlder' });

export const SeenIds = defineMetadata({
	...FORMAT,
	name: 'gateSeen',
	home: 'conversation',
	companions: [OlderSeenIds],
});

export const SEEN_DOCUMENTS = [SeenIds, OlderSeenIds];

export function idDigest(messageId: string): string {
	return keyDigest(messageId).toString('base64url', 0, 12);
}

/** Long enough to tell an edit, and too short to confirm a guess at the text. */
function checkOf(id: string, text: string): string {
	return keyDigest(id + text).toString('base64url', 0, 3);
}

/**
 * Whether a known ID brings nothing new. Only the sender's time can tell a text that was changed back from
 * a late copy of the earlier version.
 */
function isRepeat(versions: SeenId[], check: string, sentAt: number | undefined): boolean {
	const latest = versions.at(-1);
	if (!latest) return false;
	const [, , latestCheck, latestSentAt] = latest;
	if (latestCheck === check || latestCheck === ANY_TEXT) return true;
	const same = versions.filter(([, , other]) => other === check);
	if (sentAt === undefined || latestSentAt === undefined) return same.length > 0;
	return sentAt < latestSentAt || same.some(([, , , then = sentAt]) => then >= sentAt);
}

/** Whether a channel's own times show an edit of a message whose ID is no longer remembered. */
export function isLateEdit(sentAt?: number, originalSentAt?: number): boolean {
	return sentAt !== undefined && originalSentAt !== undefined && sentAt - originalSentAt >= KEPT_MS;
}

/** Records a message's ID, and says whether it has come before. */
export function recordSeen(
	tx: Transaction,
	{ id, text, sentAt }: { id?: string; text: string; sentAt?: number },
): 'new' | 'duplicate' | 'edit' {
	if (id === undefined) return 'new';
	const isCurrent = ([, at]: SeenId) => tx.now - at < KEPT_MS;
	const older = tx.get(OlderSeenIds).filter(isCurrent);
	const latest = tx.get(SeenIds).filter(isCurrent);
	const earlier = [...older, ...latest].filter(([other]) => other === id);
	const check = checkOf(id, text);
	if (isRepeat(earlier, check, sentAt)) return 'duplicate';

	latest.push(sentAt === undefined ? [id, tx.now, check] : [id, tx.now, check, sentAt]);
	if (latest.length > LATEST_IDS.most) {
		const aged = latest.splice(0, latest.length - LATEST_IDS.least);
		tx.set(OlderSeenIds, [...older, ...aged].slice(LATEST_IDS.least - MAX_SEEN));
	}
	tx.set(SeenIds, latest);
	return earlier.length > 0 ? 'edit' : 'new';
}
