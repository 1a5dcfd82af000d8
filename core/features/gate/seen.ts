import { type DocumentChanges, jsonDocument, jsonIn, versionsIn } from '../../storage/documents';
import { type ConversationKind, WITH_CONVERSATION } from '../../lifecycle/registry';
import type { Snapshot } from '../../storage/contract';
import { keyDigest } from '../../storage/keys';

// Each message writes the latest IDs again, so the older ones lie in a document that seldom changes.
const LATEST = 'gateSeen';
const OLDER = 'gateSeenOlder';
export const SEEN_DOCUMENTS = [LATEST, OLDER];

const SEEN_MS = 86_400_000;
const MAX_SEEN = 1000;
/** Past `most`, the latest IDs are cut back to `least`. */
const LATEST_IDS = { least: 4, most: 24 };

/** Format 2 has no check of the text. */
type SeenId = [id: string, at: number, textCheck?: string];

export function idDigest(messageId: string): string {
	return keyDigest(messageId).toString('base64url', 0, 12);
}

/** Long enough to tell an edit, and too short to confirm a guess at the text. */
function checkOf(id: string, text: string): string {
	return keyDigest(id + text).toString('base64url', 0, 3);
}

/** The message IDs that a conversation has had. */
export class Seen {
	private readonly older: SeenId[];
	private readonly latest: SeenId[];
	private hasGrown = false;

	constructor(private readonly snapshot: Snapshot) {
		const idsIn = (name: string) =>
			(jsonIn<SeenId[]>(snapshot, name) ?? []).filter(([, at]) => snapshot.now - at < SEEN_MS);
		this.older = idsIn(OLDER);
		this.latest = idsIn(LATEST);
	}

	/** Notes a message, and says what it is. */
	add(id: string | undefined, text: string): 'new' | 'duplicate' | 'edit' {
		if (id === undefined) return 'new';
		const earlier = [...this.older, ...this.latest].filter(([other]) => other === id);
		const check = checkOf(id, text);
		if (earlier.some(([, , other = check]) => other === check)) return 'duplicate';
		this.latest.push([id, this.snapshot.now, check]);
		this.hasGrown = true;
		return earlier.length > 0 ? 'edit' : 'new';
	}

	changes(): DocumentChanges | undefined {
		if (!this.hasGrown) return undefined;
		const { older, latest, snapshot } = this;
		const documentOf = (ids: SeenId[]) => jsonDocument(ids, { expiresAt: snapshot.now + SEEN_MS });
		const expect = { documents: versionsIn(snapshot, LATEST) };
		if (latest.length <= LATEST_IDS.most) return { expect, put: { [LATEST]: documentOf(latest) } };
		const all = [...older, ...latest].slice(-MAX_SEEN);
		const put = {
			[OLDER]: documentOf(all.slice(0, -LATEST_IDS.least)),
			[LATEST]: documentOf(all.slice(-LATEST_IDS.least)),
		};
		return { expect, put };
	}
}

export const SEEN_KIND: ConversationKind = {
	name: 'Message IDs seen',
	home: 'conversation',
	holds: 'nobody',
	documents: SEEN_DOCUMENTS,
	on: WITH_CONVERSATION,
	exported: null,
};
