// Max Stored Turns. A running tally spares each save from reading all the turns that it keeps.
import { commitOf, jsonDocument, jsonIn, versionsIn } from '../documents';
import { indexChanges } from '../recall-index/changes';
import { dropCopies } from '../recall-index/copy';
import { MANIFEST } from '../recall-index/segments';
import type { CacheKind } from '../runtime';
import type { Scope } from '../scope';
import type { Position, Snapshot } from '../stores/contract';
import { membersIn, USERS } from '../user/members';
import { NO_TEXT, turnsForward } from './log';
import { replaceSummary, SUMMARY, type Summary, summaryIn } from './summary';

const TALLY = 'tally';

interface Tally {
	revision: string;
	/** Where the oldest turn and the newest one start, as text. */
	oldest: string;
	newest: string;
	/** The turns before the newest, which may still grow. */
	closed: number;
}

/** For a store that cannot keep the tally. */
const HELD: CacheKind<Tally> = { maxBytes: 4 * 2 ** 20 };

/** A window spares what a summary has yet to cover, until that summary has plainly been given up. */
const MOST_SPARED_TURNS = 100;
/** Recall's index is written beside each turn, and may come between more than once. */
const TRIES = 3;

async function count(scope: Scope, known: Tally): Promise<Tally> {
	let { newest, closed } = known;
	const reading = { ...NO_TEXT, from: BigInt(newest), firstPage: 100 };
	for await (const { position } of turnsForward(scope.session, reading)) {
		if (String(position) !== newest) closed++;
		newest = String(position);
	}
	return { ...known, newest, closed };
}

/** The first turn to keep, and how many come before it. */
async function findCut(scope: Scope, excess: number, summary: Summary | undefined) {
	const { foldedOnly } = scope.retention;
	const spared = foldedOnly ? Infinity : summary ? MOST_SPARED_TURNS : 0;
	let dropped = 0;
	const reading = { ...NO_TEXT, firstPage: Math.min(excess * 4 + 4, 1000) };
	for await (const { position } of turnsForward(scope.session, reading)) {
		const isFolded = summary !== undefined && position < summary.next;
		if (dropped >= excess - (isFolded ? 0 : spared)) return { position, dropped };
		dropped++;
	}
	return undefined;
}

function knownTally({ runtime, session }: Scope, read: Snapshot, oldest: Position): Tally {
	const fresh = {
		revision: read.revision,
		oldest: String(oldest),
		newest: String(oldest),
		closed: 0,
	};
	const tally = read.limitation ? runtime.cache(HELD).get(session.id) : jsonIn<Tally>(read, TALLY);
	return tally?.revision === fresh.revision && tally.oldest === fresh.oldest ? tally : fresh;
}

/** The summary stays, as the only record of what goes. */
async function deletionBefore({ session }: Scope, read: Snapshot, dropBefore: Position) {
	const summary = summaryIn(read);
	const next = summary && summary.next > dropBefore ? summary.next : dropBefore;
	const kept = summary && { text: summary.text, next, irreplaceable: true };
	const index = await indexChanges(session, read, { dropBefore });
	return [{ dropBefore }, replaceSummary(summary, kept), index];
}

/** Gives false when another writer came between. */
async function tryToTrim(scope: Scope): Promise<boolean> {
	const { session, runtime, retention } = scope;
	const read = await session.read({
		entries: { end: 'oldest', limit: 1, maxBytes: 1, brief: true },
		documents: [SUMMARY, TALLY, USERS, MANIFEST],
	});
	const [first] = read.entries;
	if (!first) return true;
	let tally = await count(scope, knownTally(scope, read, first.position));
	const excess = tally.closed + 1 - retention.maxTurns;
	const cut = excess > 0 ? await findCut(scope, excess, summaryIn(read)) : undefined;
	const dropBefore = cut?.dropped ? cut.position : undefined;
	if (cut) tally = { ...tally, oldest: String(cut.position), closed: tally.closed - cut.dropped };

	const covers = { next: BigInt(tally.newest) };
	const keepTally = read.limitation
		? undefined
		: {
				expect: { documents: versionsIn(read, TALLY) },
				put: { [TALLY]: jsonDocument(tally, { covers }) },
			};
	const deletion = dropBefore === undefined ? [] : await deletionBefore(scope, read, dropBefore);
	const commit = commitOf({ expect: { revision: read.revision } }, keepTally, ...deletion);
	const isDone = (!keepTally && deletion.length === 0) || (await session.commit(commit));
	if (isDone && read.limitation) runtime.cache(HELD).set(session.id, tally);
	if (isDone && dropBefore !== undefined) await dropCopies(scope, membersIn(read)?.ids ?? []);
	return isDone;
}

/** Deletes all but the newest turns. When other writers keep coming between, the next save does it. */
export async function trim(scope: Scope): Promise<void> {
	for (let tries = 0; tries < TRIES; tries++) if (await tryToTrim(scope)) return;
}
