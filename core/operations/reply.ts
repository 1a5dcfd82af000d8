// A reply from the Memory Inbox. The owner's workflow sends it, and only then is it part of the history.
import {
	commitOf,
	CONFLICT,
	jsonDocument,
	jsonIn,
	untilCommitted,
	versionsIn,
} from '../storage/documents';
import { recordSent } from '../features/gate/colleague';
import { readRecent, sentAmong } from '../features/gate/outgoing';
import { type ConversationKind, WITH_CONVERSATION } from '../lifecycle/registry';
import type { Scope } from '../scope/scope';
import type { Snapshot } from '../storage/contract';
import { recordOf } from './transcript';

const REPLIES = 'inboxReplies';
const KEPT_MS = 86_400_000;
const MAX_KEPT = 100;

/** `postponed` is for a workflow that was put to wait, whose end nobody learns of. */
export type Delivery = 'sending' | 'sent' | 'failed' | 'postponed' | 'sentButNotStored';

export interface StaffReply {
	/** Chosen by the page, so that a request that arrives twice sends once. */
	id: string;
	text: string;
	author: string;
}

function deliveriesIn(read: Pick<Snapshot, 'documents'>): Map<string, Delivery> {
	return new Map(jsonIn<Array<[string, Delivery]>>(read, REPLIES));
}

/** Gives false, and notes nothing, unless the reply's delivery so far passes `isExpected`. */
async function note(
	{ session }: Scope,
	id: string,
	delivery: Delivery,
	isExpected: (soFar?: Delivery) => boolean,
): Promise<boolean> {
	return await untilCommitted(async () => {
		const read = await session.read({ documents: [REPLIES] });
		const deliveries = deliveriesIn(read);
		if (!isExpected(deliveries.get(id))) return false;
		const kept = [...deliveries.set(id, delivery)].slice(-MAX_KEPT);
		const commit = commitOf({
			expect: { generation: read.generation, documents: versionsIn(read, REPLIES) },
			put: { [REPLIES]: jsonDocument(kept, { expiresAt: read.now + KEPT_MS }) },
		});
		return (await session.commit(commit)) || CONFLICT;
	});
}

/** Undefined for a reply that never arrived, or whose conversation has been deleted. */
export async function deliveryOf({ session }: Scope, id: string): Promise<Delivery | undefined> {
	return deliveriesIn(await session.read({ documents: [REPLIES] })).get(id);
}

/** Gives true to the one caller that is to send it. */
export function beginReply(scope: Scope, id: string): Promise<boolean> {
	return note(scope, id, 'sending', (soFar) => soFar === undefined);
}

async function record(scope: Scope, { id, text, author }: StaffReply): Promise<void> {
	if ((await deliveryOf(scope, id)) !== 'sending') return;
	// The execution that sent the reply may have an Append of its own, of this reply or of other words.
	const { entries } = await readRecent(scope, []);
	const own = entries.filter(({ execution }) => execution && execution === scope.execution);
	if (sentAmong(own).some((sent) => sent.text.trim() === text.trim())) return;
	const message = recordOf({ role: 'operator', author, text });
	await recordSent(scope, { record: message, text, isColleague: true });
}

/** For when the workflow that was to send it has ended. */
export async function endReply(scope: Scope, reply: StaffReply, outcome: Delivery): Promise<void> {
	let delivery = outcome;
	if (outcome === 'sent') await record(scope, reply).catch(() => (delivery = 'sentButNotStored'));
	await note(scope, reply.id, delivery, (soFar) => soFar === 'sending');
}

export const REPLIES_KIND: ConversationKind = {
	name: "Outcomes of the inbox's replies",
	home: 'conversation',
	holds: 'nobody',
	documents: [REPLIES],
	on: WITH_CONVERSATION,
	exported: null,
};
