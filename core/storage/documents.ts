import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';

import { MemoryError } from '../util/errors';
import { tryParse } from '../util/json';
import type { Commit, Document, Snapshot } from './contract';

/** What one feature adds to a commit. */
export type DocumentChanges = Pick<Commit, 'expect' | 'put' | 'remove'>;

/** What a change of documents needs of an earlier read. */
export type DocumentsRead = Pick<Snapshot, 'documents' | 'generation'>;

/** An expiry that never comes. Unlike none, it keeps a document when its conversation has no message. */
export const FOR_EVER = Date.UTC(9999, 11, 31);

const GIVE_UP_MS = 20_000;

export function jsonDocument(value: unknown, rest?: Partial<Document>): Document {
	return { value: Buffer.from(JSON.stringify(value)), version: randomUUID(), ...rest };
}

/** The value of a document that `jsonDocument` made. Only this package writes those. */
export function jsonIn<Value>(from: Pick<Snapshot, 'documents'>, name: string): Value | undefined {
	const document = from.documents.get(name);
	return document && (tryParse(document.value.toString()) as Value | undefined);
}

/** The expectation that these documents are as they were read. */
export function versionsIn(from: Pick<Snapshot, 'documents'>, ...names: string[]) {
	return Object.fromEntries(names.map((name) => [name, from.documents.get(name)?.version ?? '']));
}

/** One commit of several features' changes. */
export function commitOf(...parts: Array<Omit<Commit, 'id'> | undefined>): Commit {
	let all: Commit = { id: randomUUID() };
	for (const part of parts) {
		const documents = { ...all.expect?.documents, ...part?.expect?.documents };
		all = {
			...all,
			...part,
			expect: { ...all.expect, ...part?.expect, documents },
			put: { ...all.put, ...part?.put },
			remove: [...(all.remove ?? []), ...(part?.remove ?? [])],
		};
	}
	const { expect: { documents, ...expect } = {}, put, remove, ...rest } = all;
	const ifAny = <Part extends object>(part?: Part) =>
		Object.keys(part ?? {}).length > 0 ? part : undefined;
	return {
		...rest,
		expect: { ...expect, documents: ifAny(documents) },
		put: ifAny(put),
		remove: ifAny(remove),
	};
}

/** A store forgets a generation after a while, and only an erase starts a new one. */
export function wasErasedSince(
	generation: string | undefined,
	read: Pick<Snapshot, 'generation'>,
): boolean {
	return generation !== undefined && read.generation !== '' && read.generation !== generation;
}

export const CONFLICT = Symbol('conflict');

/** Repeats a read and its conditional commit until no other writer came between them. */
export async function untilCommitted<Result>(
	attempt: () => Promise<Result | typeof CONFLICT>,
): Promise<Result> {
	const start = performance.now();
	for (let conflicts = 0; performance.now() - start < GIVE_UP_MS; conflicts++) {
		const result = await attempt();
		if (result !== CONFLICT) return result;
		await sleep(Math.random() * Math.min(2 ** conflicts, 50));
	}
	throw new MemoryError(
		'Too many executions are changing this conversation at once',
		'Nothing was changed. Try again.',
	);
}
