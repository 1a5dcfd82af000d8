// A reply from the Memory Inbox. The owner's workflow sends it, and only then is it part of the history.
import { readRecent } from '../conversation/recent';
import { recordSent } from '../features/gate/colleague';
import { sentAmong } from '../features/gate/outgoing';
import { defineMetadata } from '../lifecycle/kinds';
import type { Scope } from '../scope/scope';
import { expiresAfter } from '../storage/documents';
import { readFrom, resultOf, update } from '../storage/update';
import { recordOf } from './transcript';

const KEPT_MS = 86_400_000;
const MAX_KEPT = 100;

/**
 * `uncertain` is for a workflow that failed, before or after it sent the reply. `postponed` is for one that was
 * put to wait, whose end nobody learns of.
 */
export type Delivery = 'sending' | 'sent' | 'uncertain' | 'postponed' | 'sentButNotStored';

export interface StaffReply {
	/** Chosen by the page, so that a request that arrives twice sends once. */
	id: string;
	text: string;
	author: string;
}

/** By the ID of each reply, what has become of it. */
export const InboxReplies = defineMetadata<Array<[string, Delivery]>>({
	name: 'inboxReplies',
	home: 'conversation',
	empty: () => [],
	// Format 3 called an uncertain reply failed.
	upgrade: (stored: Array<[string, Delivery | 'failed']>) =>
		stored.map(([id, delivery]) => [id, delivery === 'failed' ? 'uncertain' : delivery]),
	lifetime: expiresAfter(KEPT_MS),
});

/** Gives false, and changes nothing, unless the reply's delivery so far is `expected`. */
async function setDelivery(
	{ session }: Scope,
	id: string,
	delivery: Delivery,
	expected: Delivery | undefined,
): Promise<boolean> {
	const updated = await update(session, { documents: [InboxReplies] }, (tx) => {
		const deliveries = new Map(tx.get(InboxReplies));
		if (deliveries.get(id) !== expected) return false;
		tx.set(InboxReplies, [...deliveries.set(id, delivery)].slice(-MAX_KEPT));
		return true;
	});
	return resultOf(updated);
}

/** Undefined for a reply that never arrived, or whose conversation has been deleted. */
export async function deliveryOf({ session }: Scope, id: string): Promise<Delivery | undefined> {
	return new Map(InboxReplies.from(await readFrom(session, { documents: [InboxReplies] }))).get(id);
}

/** Gives true to the one caller that is to send it. */
export function beginReply(scope: Scope, id: string): Promise<boolean> {
	return setDelivery(scope, id, 'sending', undefined);
}

async function record(
	scope: Scope,
	{ id, text, author }: StaffReply,
	isUncertain: boolean,
): Promise<void> {
	if ((await deliveryOf(scope, id)) !== 'sending') return;
	// The execution that sent the reply may have an Append of its own, of this reply or of other words.
	const { entries } = await readRecent(scope, []);
	const own = entries.filter(({ execution }) => execution && execution === scope.execution);
	if (sentAmong(own).some((sent) => sent.text.trim() === text.trim())) return;
	const message = recordOf({ role: 'operator', author, text });
	await recordSent(scope, { record: message, text, isColleague: true, isUncertain });
}

/** Records the outcome once the workflow that was to send the reply has ended. */
export async function endReply(scope: Scope, reply: StaffReply, outcome: Delivery): Promise<void> {
	let delivery = outcome;
	if (outcome === 'sent')
		await record(scope, reply, false).catch(() => (delivery = 'sentButNotStored'));
	if (outcome === 'uncertain') await record(scope, reply, true);
	await setDelivery(scope, reply.id, delivery, 'sending');
}
