// What went out to the customer, and what of it has come back. Some platforms deliver the bot's own
// replies just as they do what the owner types on the phone.
import { isDeepStrictEqual } from 'node:util';

import { type DefinedDocument, defineMetadata } from '../../lifecycle/kinds';
import { isToolTraffic, textOf } from '../../messages/message';
import type { ReadEntry } from '../../messages/turns';
import { expiresAfter } from '../../storage/documents';
import { keyDigest } from '../../storage/keys';
import { Transaction } from '../../storage/transaction';
import {
	DISTINCTIVE_LETTERS,
	type Fingerprint,
	fingerprintOf,
	lettersOf,
	type Reading,
	timesIn,
	timesSent,
	waysToRead,
	waysToSend,
} from './wording';

/** On a message from the business's number: the end of the pause before it, or 0. */
export const FROM_PHONE = 'session_memory_from_phone';

/** On such a message: the digest of its message ID, by which an edit finds it. */
export const PHONE_ID = 'session_memory_phone_id';

const KEPT_MS = 86_400_000;
/** A short text such as "Yes" is only the echo of one that went out just now. */
const SHORT_ECHO_MS = 15 * 60_000;
/** Without a message ID, the same text again so soon may be a redelivery of its echo. */
const REDELIVERY_MS = 120_000;
const MAX_NOTED = 50;

interface Noted {
	at: number;
	fingerprints: Fingerprint[];
}

interface Given extends Noted {
	/** The time of the stored reply that it went out for, as a part of it or in other words. */
	replaces?: number;
}

interface Echoed extends Noted {
	/** The `keyOf` the text that it came of. */
	source?: string;
	letters?: number;
}

interface OutgoingState {
	/** Given out by a gate, and not in the history as it is. */
	given: Given[];
	echoed: Echoed[];
}

/** A text that went out. Only the history has its words. */
interface Source extends Noted {
	text?: string;
}

/** Digests of the sentences that went out and came back. */
export const Outgoing: DefinedDocument<OutgoingState> = defineMetadata<OutgoingState>({
	name: 'gateOutgoing',
	home: 'conversation',
	empty: () => ({ given: [], echoed: [] }),
	lifetime: expiresAfter(KEPT_MS),
	on: { userErased: (tx) => tx.remove(Outgoing) },
});

function noted(text: string, at: number): Noted {
	return { at, fingerprints: waysToSend(text).map(fingerprintOf) };
}

export function recordGiven(tx: Transaction, texts: string[], replaces?: number): void {
	const outgoing = tx.edit(Outgoing);
	const added = texts.map((text) => ({ ...noted(text, tx.now), replaces }));
	outgoing.given = [...outgoing.given, ...added].slice(-MAX_NOTED);
}

function keyOf({ at, fingerprints }: Noted): string {
	return keyDigest(JSON.stringify([at, fingerprints[0]])).toString('base64url', 0, 6);
}

function addEcho(tx: Transaction, source: Source, text: string, letters: number): void {
	const outgoing = tx.edit(Outgoing);
	const echo = { ...noted(text, tx.now), source: keyOf(source), letters };
	outgoing.echoed = [...outgoing.echoed, echo].slice(-MAX_NOTED);
}

/** Notes that a text which is being stored has come back already. */
export function recordEarlyEcho(tx: Transaction, sent: { at: number; text: string }, echo: string) {
	addEcho(tx, noted(sent.text, sent.at), echo, lettersOf(echo).length);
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

function timesInAny({ fingerprints }: Noted, reading: Reading): number {
	return Math.max(0, ...fingerprints.map((fingerprint) => timesIn(fingerprint, reading)));
}

function sum(numbers: number[]): number {
	return numbers.reduce((total, number) => total + number, 0);
}

/** The number of its letters, for each way in which it may have been sent. */
function lengthsOf({ fingerprints }: Noted): number[] {
	return fingerprints.map((fingerprint) => sum(fingerprint.map(([letters]) => letters)));
}

/** Whether the source has this text in a part that has not come back yet. */
function isStillOut(source: Source, reading: Reading, echoes: Echoed[]): boolean {
	const times =
		source.text === undefined ? timesInAny(source, reading) : timesSent(source.text, [reading]);
	if (times <= sum(echoes.map((echo) => timesInAny(echo, reading)))) return false;
	if (reading.letters === '') return true;
	const back = sum(echoes.map(({ letters = 0 }) => letters));
	const lengths = lengthsOf(source);
	return !lengths.includes(back) && back + reading.letters.length <= Math.max(...lengths);
}

function sourcesIn(tx: Transaction): Source[] {
	const { given } = tx.get(Outgoing);
	const stored = sentAmong(tx.read.entries)
		.filter(({ at }) => !given.some(({ replaces }) => replaces === at))
		.map(({ at, text }) => ({ ...noted(text, at), text }));
	return [...stored, ...given].sort((a, b) => a.at - b.at);
}

/**
 * Whether a message is the echo of something that went out, which is then used up. The update must have read
 * `Outgoing` and the newest messages.
 */
export function takeEcho(tx: Transaction, text: string, hasId: boolean): boolean {
	const { echoed } = tx.get(Outgoing);
	const readings = waysToRead(text);
	const isShort = readings.every(({ letters }) => letters.length < DISTINCTIVE_LETTERS);
	const since = tx.now - (isShort ? SHORT_ECHO_MS : KEPT_MS);
	const matches = sourcesIn(tx)
		.filter(({ at }) => at >= since)
		.flatMap((source) => {
			const key = keyOf(source);
			const echoes = echoed.filter((echo) => echo.source === key);
			const reading = readings.find((each) => isStillOut(source, each, echoes));
			return reading ? { source, letters: reading.letters.length } : [];
		});
	// Taken for a part of a longer text, a whole one would leave no room for that one's own echo.
	const match =
		matches.find(({ source, letters }) => lengthsOf(source).includes(letters)) ?? matches[0];
	if (match) addEcho(tx, match.source, text, match.letters);
	if (match || hasId) return match !== undefined;
	const own = fingerprintOf(text);
	return echoed.some(
		({ at, fingerprints }) =>
			tx.now - at < REDELIVERY_MS && isDeepStrictEqual(fingerprints[0], own),
	);
}
