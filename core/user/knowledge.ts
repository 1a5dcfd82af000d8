// What is kept on a user's shelf: their facts, and their words that the model has not read yet.
import { randomUUID } from 'node:crypto';

import {
	commitOf,
	CONFLICT,
	type DocumentsRead,
	jsonDocument,
	jsonIn,
	untilCommitted,
	versionsIn,
	wasErasedSince,
} from '../documents';
import { storable } from '../messages/codec';
import type { User } from './user';

export const FACTS = 'facts';
export const UNREAD = 'unread';

const MAX_FACTS = 200;
export const MAX_FACT_CHARS = 300;

/** Where and when the user said something. */
export interface Origin {
	/** The session's stored key. */
	conversation: string;
	/** The ID of the save. */
	turn: string;
	at: number;
}

export interface Fact {
	id: string;
	text: string;
	/** When it was last said or set. */
	at: number;
	/** The latest ones. A fact that the owner set needs none. */
	sources: Array<Origin & { quote: string }>;
	setByOwner?: boolean;
}

export interface Words extends Origin {
	text: string;
}

export interface Unread {
	/** Oldest first. */
	words: Words[];
	turnsSinceCall: number;
	/** A worker is asking the model until then. */
	busyUntil?: number;
	/** Why the latest call was of no use. */
	failure?: string;
}

export interface Knowledge {
	/** In the order in which they were first learned. */
	facts: Fact[];
	unread: Unread;
}

export function newFactId(): string {
	return randomUUID().slice(0, 8);
}

/** A fact is kept on one line. */
export function asFactText(given: string): string {
	return storable(given.replace(/\s+/g, ' ').trim());
}

export function knowledgeIn(read: DocumentsRead): Knowledge {
	return {
		facts: jsonIn<Fact[]>(read, FACTS) ?? [],
		unread: jsonIn<Unread>(read, UNREAD) ?? { words: [], turnsSinceCall: 0 },
	};
}

export interface Change {
	/** The shelf as it was read a moment ago, which saves reading it. */
	read?: DocumentsRead;
	/** Nothing is changed when the user was erased since the shelf had this generation. */
	generation?: string;
	ttlSeconds?: number;
}

/** Applies a change atomically across workers. It gives the parts that it changes. */
export async function changeKnowledge(
	{ shelf }: User,
	change: (known: Knowledge) => Partial<Knowledge>,
	{ read: given, generation, ttlSeconds }: Change = {},
): Promise<boolean> {
	let known = given;
	return await untilCommitted(async () => {
		const read = known ?? (await shelf.read({ documents: [FACTS, UNREAD] }));
		known = undefined;
		if (wasErasedSince(generation, read)) return false;
		const { facts, unread } = change(knowledgeIn(read));
		if (!facts && !unread) return true;
		const put = {
			...(facts && { [FACTS]: jsonDocument(facts) }),
			...(unread && { [UNREAD]: jsonDocument(unread) }),
		};
		const expect = { generation: read.generation, documents: versionsIn(read, FACTS, UNREAD) };
		return (await shelf.commit(commitOf({ expect, put, ttlSeconds }))) || CONFLICT;
	});
}

/** The most recently confirmed, in their order. */
export function withinCeiling(facts: Fact[]): Fact[] {
	const kept = new Set(facts.toSorted((a, b) => b.at - a.at).slice(0, MAX_FACTS));
	return facts.filter((fact) => kept.has(fact));
}

/** Takes back what came from some turns. Gives how many facts came only from them. */
export async function forgetOrigins(
	user: User,
	isGone: (origin: Origin) => boolean,
): Promise<number> {
	let forgotten = 0;
	await changeKnowledge(user, ({ facts, unread }) => {
		const left = facts
			.map((fact) => ({ ...fact, sources: fact.sources.filter((source) => !isGone(source)) }))
			.filter(({ sources, setByOwner }) => sources.length > 0 || setByOwner);
		forgotten = facts.length - left.length;
		const words = unread.words.filter((said) => !isGone(said));
		return {
			facts: facts.some(({ sources }) => sources.some(isGone)) ? left : undefined,
			unread: words.length < unread.words.length ? { ...unread, words } : undefined,
		};
	});
	return forgotten;
}
