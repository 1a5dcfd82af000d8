import { type DocumentChanges, jsonDocument, jsonIn, versionsIn } from '../documents';
import { type ConversationKind, WITH_CONVERSATION } from '../lifecycle/registry';
import type { Snapshot } from '../stores/contract';
import { keyDigest } from '../stores/keys';

export const SEEN = 'gateSeen';

const SEEN_MS = 86_400_000;
const MAX_SEEN = 1000;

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
	private readonly ids: SeenId[];
	private hasGrown = false;

	constructor(private readonly snapshot: Snapshot) {
		const stored = jsonIn<SeenId[]>(snapshot, SEEN) ?? [];
		this.ids = stored.filter(([, at]) => snapshot.now - at < SEEN_MS);
	}

	/** Notes a message, and says what it is. */
	add(id: string | undefined, text: string): 'new' | 'duplicate' | 'edit' {
		if (id === undefined) return 'new';
		const [earlier, check] = [this.ids.filter(([other]) => other === id), checkOf(id, text)];
		if (earlier.some(([, , other = check]) => other === check)) return 'duplicate';
		this.ids.push([id, this.snapshot.now, check]);
		this.hasGrown = true;
		return earlier.length > 0 ? 'edit' : 'new';
	}

	changes(): DocumentChanges | undefined {
		if (!this.hasGrown) return undefined;
		const expiresAt = this.snapshot.now + SEEN_MS;
		return {
			expect: { documents: versionsIn(this.snapshot, SEEN) },
			put: { [SEEN]: jsonDocument(this.ids.slice(-MAX_SEEN), { expiresAt }) },
		};
	}
}

export const SEEN_KIND: ConversationKind = {
	name: 'Message IDs seen',
	home: 'conversation',
	holds: 'nobody',
	documents: [SEEN],
	on: WITH_CONVERSATION,
	exported: null,
};
