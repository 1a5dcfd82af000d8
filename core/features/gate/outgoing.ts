// What went out to the customer, and what of it has come back. Some platforms deliver the bot's own
// replies just as they do what the owner types on the phone.
import { type DefinedDocument, defineMetadata } from '../../lifecycle/kinds';
import { isToolTraffic, textOf } from '../../messages/message';
import type { ReadEntry } from '../../messages/turns';
import { expiresAfter } from '../../storage/documents';
import type { Page } from '../../storage/paging';
import { Transaction } from '../../storage/transaction';
import {
	DISTINCTIVE_LETTERS,
	type Fingerprint,
	fingerprintOf,
	timesIn,
	timesSent,
	waysToRead,
	waysToSend,
} from './wording';

/** On a message from the business's number: the end of the pause before it, or 0. */
export const FROM_PHONE = 'session_memory_from_phone';

const KEPT_MS = 86_400_000;
/** A short text such as "Yes" is only the echo of one that went out just now. */
const SHORT_ECHO_MS = 15 * 60_000;
const MAX_NOTED = 50;

interface Noted {
	at: number;
	fingerprints: Fingerprint[];
}

interface OutgoingState {
	/** Given out by a gate, and not in the history. */
	given: Noted[];
	echoed: Noted[];
}

/** Digests of the sentences that went out and came back. */
export const Outgoing: DefinedDocument<OutgoingState> = defineMetadata<OutgoingState>({
	name: 'gateOutgoing',
	home: 'conversation',
	empty: () => ({ given: [], echoed: [] }),
	lifetime: expiresAfter(KEPT_MS),
	on: { userErased: (tx) => tx.remove(Outgoing) },
});

export function recordOutgoing(tx: Transaction, list: keyof OutgoingState, texts: string[]): void {
	if (texts.length === 0) return;
	const outgoing = tx.edit(Outgoing);
	const added = texts.map((text) => ({
		at: tx.now,
		fingerprints: waysToSend(text).map(fingerprintOf),
	}));
	outgoing[list] = [...outgoing[list], ...added].slice(-MAX_NOTED);
}

export function isFromPhone({ message }: ReadEntry): boolean {
	return message?.additional_kwargs[FROM_PHONE] !== undefined;
}

/** The bot's and the colleagues' messages that the workflow has sent. */
export function sentAmong(entries: ReadEntry[]): Array<{ at: number; text: string }> {
	return entries.flatMap((entry) => {
		const { message, at = 0 } = entry;
		const isSent = message?.type === 'ai' && !isToolTraffic(message) && !isFromPhone(entry);
		return isSent ? { at, text: textOf(message.content) } : [];
	});
}

/**
 * For a page that was read with `Outgoing`. A short text comes back once for each time that it went out.
 * Without `hasId`, a second time may be a redelivery.
 */
export function isEcho(page: Page, text: string, hasId: boolean): boolean {
	const readings = waysToRead(text);
	const isShort = readings.every(({ length }) => length < DISTINCTIVE_LETTERS);
	const { given, echoed } = Outgoing.from(page);
	const counted = ({ at, fingerprints }: Noted) => ({
		at,
		times: Math.max(0, ...fingerprints.flatMap((each) => readings.map((it) => timesIn(each, it)))),
	});
	const stored = sentAmong(page.entries);
	// Punctuation alone has no letters to compare.
	if (readings.length === 0) return given.length + stored.length > 0;
	const since = page.now - (isShort ? SHORT_ECHO_MS : KEPT_MS);
	const sent = [
		...stored.map((each) => ({ at: each.at, times: timesSent(each.text, readings) })),
		...given.map(counted),
	].filter(({ at, times }) => times > 0 && at >= since);
	if (!isShort || !hasId) return sent.length > 0;
	const first = Math.min(...sent.map(({ at }) => at));
	const total = (all: Array<{ times: number }>) => all.reduce((sum, { times }) => sum + times, 0);
	return total(sent) > total(echoed.filter(({ at }) => at >= first).map(counted));
}
