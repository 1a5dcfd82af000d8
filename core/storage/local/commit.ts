import { randomUUID } from 'node:crypto';

import type { Commit, Entry, Expectation, SessionErasure, Span } from '../contract';
import { MARKS_LAST_MS, meetsExpectation } from '../rules';
import {
	type DocumentHeader,
	hasDocument,
	isExpired,
	liveDocument,
	liveState,
	type LocalRecord,
	type State,
} from './record';

const ID_CHARS = 12;
const REMEMBERED_COMMITS = 200;

const FRESH: State = { first: 1, next: 1, generation: '', revision: '', commits: '' };

function matchesSpan(record: LocalRecord, state: State, { from, count, anchor }: Span): boolean {
	const position = Number(anchor.position);
	const [stored] = position < state.next ? record.entries(position, position + 1, 'oldest') : [];
	return (
		stored?.raw === anchor.raw && position - Math.max(Number(from ?? 0), state.first) === count
	);
}

function isAsExpected(
	record: LocalRecord,
	state: State,
	expect: Expectation,
	now: number,
): boolean {
	const { generation, revision, first, next } = state;
	const newest = next > first ? BigInt(next - 1) : null;
	const versionOf = (name: string) => liveDocument(record, name, now)?.version ?? '';
	return (
		meetsExpectation({ generation, revision, newest, versionOf }, expect) &&
		(!expect.span || matchesSpan(record, state, expect.span))
	);
}

function removeDocuments(
	record: LocalRecord,
	shouldRemove: (header: DocumentHeader) => boolean,
): void {
	for (const [name, header] of [...record.documentHeaders()])
		if (shouldRemove(header)) record.removeDocument(name);
}

function deleteContent(record: LocalRecord): void {
	record.dropEntries(0, Number.MAX_SAFE_INTEGER);
	removeDocuments(record, () => true);
	record.unlist();
}

function dropRange(record: LocalRecord, from: number, before: number): void {
	if (from >= before) return;
	record.dropEntries(from, before);
	removeDocuments(record, ({ covers }) => covers !== undefined && from < covers.next);
}

/** Deletes the content of a record that has expired. Returns what is left of its state. */
export function expire(record: LocalRecord, now: number): State | undefined {
	const live = liveState(record, now);
	if (!isExpired(record.state() ?? {}, now)) return live;
	deleteContent(record);
	if (live) record.setState(live);
	return live;
}

/** The contract's `commit`. The caller must have exclusive access to the record. */
export function applyCommit(record: LocalRecord, commit: Commit, now: number): boolean {
	const state = { ...(expire(record, now) ?? FRESH) };
	const shortId = commit.id.slice(-ID_CHARS);
	if (state.commits.includes(shortId)) return true;
	if (!isAsExpected(record, state, commit.expect ?? {}, now)) return false;

	const hadEntries = state.next > state.first;
	// An empty record's expiry is that of its tombstones, and new content must not inherit it.
	if (!hadEntries && !hasDocument(record)) state.expiresAt = undefined;
	if (commit.erase || commit.clear) {
		deleteContent(record);
		state.first = state.next;
		state.revision = commit.id;
		state.expiresAt = undefined;
	}
	if (commit.erase) {
		state.generation = commit.id;
		state.marksUntil = now + MARKS_LAST_MS;
	}
	const clampToLog = (position: bigint) =>
		Math.min(Math.max(Number(position), state.first), state.next);
	if (commit.dropBefore !== undefined) {
		dropRange(record, state.first, clampToLog(commit.dropBefore));
		state.first = clampToLog(commit.dropBefore);
	}
	if (commit.dropFrom !== undefined) {
		dropRange(record, clampToLog(commit.dropFrom), state.next);
		state.next = clampToLog(commit.dropFrom);
		state.revision = commit.id;
	}
	const exists = ({ position }: Entry) => position >= state.first && position < state.next;
	record.replaceEntries(commit.replace?.filter(exists) ?? []);
	record.addEntries(state.next, commit.append ?? []);
	state.next += commit.append?.length ?? 0;

	const isEmpty = state.next === state.first;
	if (hadEntries && isEmpty)
		removeDocuments(record, (header) => !header.covers && !header.expiresAt);
	for (const name of commit.remove ?? []) record.removeDocument(name);
	for (const [name, document] of Object.entries(commit.put ?? {}))
		record.putDocument(name, document);
	if (commit.ttlSeconds !== undefined) {
		state.expiresAt = commit.ttlSeconds ? now + Math.ceil(commit.ttlSeconds * 1000) : undefined;
	}
	if (isEmpty && !hasDocument(record)) state.expiresAt = now + MARKS_LAST_MS;
	if (commit.listing) record.list(commit.listing.directory, commit.listing.at);
	state.commits = `${shortId} ${state.commits}`.slice(0, (ID_CHARS + 1) * REMEMBERED_COMMITS);
	record.setState(state);
	return true;
}

/** One session of the contract's `eraseMany`. */
export function applyErasure(
	record: LocalRecord,
	{ expect }: SessionErasure,
	now: number,
): number | undefined {
	const { first, next } = liveState(record, now) ?? FRESH;
	const commit = { id: randomUUID(), erase: true, expect: { documents: expect } };
	return applyCommit(record, commit, now) ? next - first : undefined;
}
