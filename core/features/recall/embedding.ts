// Embeds a conversation's passages, one bounded batch at a time.
import { BATCH, BATCH_WAIT_MS, passageVectors, probeModel } from '../../models/embeddings-model';
import { isSameModel, type Model, type Vector } from '../../models/vectors';
import { Backoff, modelJob } from '../../runtime/backoff';
import type { Embedder } from '../../runtime/embedder';
import type { Scope } from '../../scope/scope';
import type { Session } from '../../storage/contract';
import { type Page, pageAt } from '../../storage/paging';
import { update } from '../../storage/update';
import { messageOf } from '../../util/errors';
import { fingerprintOf, piecesIn, SEARCHED } from './passages';
import {
	blocksOf,
	type IndexScope,
	openIndex,
	openIndexAndHead,
	type SessionIndex,
	updateIndex,
} from './session-index';
import {
	type Block,
	COLUMN,
	latestModel,
	passagesIn,
	type Row,
	ROW,
	rowAt,
	rowsIn,
	sizeIn,
	sourceIn,
} from './stored/block';
import { EmbeddingClaim, ManifestDocument, type Segment, segmentOf } from './stored/segments';

const BATCHES_IN_A_TURN = 8;
/** When a conversation's vectors exceed this size, the oldest are dropped. */
const MAX_VECTOR_BYTES = 32 * 2 ** 20;
/** The claim of a worker that has died expires after this time. */
const CLAIM_MS = 60_000;

const EMBEDDING_PASSAGES = modelJob('embeddings');

/** The connected model. Embedding a question reveals its name and dimensions, but only a batch reveals `model`. */
export interface CurrentModel {
	name: number;
	model?: Model;
	dimensions: number;
}

export function backoffOf(scope: Scope): Backoff {
	return new Backoff(scope, EMBEDDING_PASSAGES, scope.session.id);
}

const keyOf = ({ position, fingerprint, piece }: Row) => `${position} ${fingerprint} ${piece}`;

/** The index of the oldest block whose vectors still fit in the conversation's limit. */
function firstBlockToEmbed(blocks: Block[], dimensions: number): number {
	let bytes = 0;
	const isBeyond = (block: Block) => (bytes += rowsIn(block) * dimensions) > MAX_VECTOR_BYTES;
	return blocks.findLastIndex(isBeyond) + 1;
}

/**
 * Counts the passages that should have a vector and those that lack one, and chooses the next batch.
 * Users' own messages come first, because they are few and answer most questions, and newer passages
 * precede older ones.
 */
export function backlogOf(blocks: Block[], { model, dimensions }: CurrentModel) {
	const counts = { total: 0, missing: 0, missingOfUsers: 0 };
	const ofUsers: Row[] = [];
	const ofOthers: Row[] = [];
	for (const block of blocks.slice(firstBlockToEmbed(blocks, dimensions)).reverse()) {
		const scales = model && isSameModel(block.vectors?.model, model) && block.vectors?.scales;
		for (let row = rowsIn(block) - 1; row >= 0; row--) {
			if (sizeIn(block.table[row * ROW + COLUMN.lengths] ?? 0) === 0) continue;
			counts.total++;
			if (scales && scales[row]) continue;
			const isUsers = sourceIn(block.table[row * ROW + COLUMN.shape] ?? 0) === 'user';
			counts.missing++;
			if (isUsers) counts.missingOfUsers++;
			const rows = isUsers ? ofUsers : ofOthers;
			if (rows.length < BATCH) rows.push(rowAt(block.table, row));
		}
	}
	return { ...counts, batch: [...ofUsers, ...ofOthers].slice(0, BATCH) };
}

function withVectors(segments: Segment[], rows: Row[], made: Array<Vector | undefined>): Segment[] {
	const vectors = new Map(rows.map((row, at) => [keyOf(row), made[at]]));
	const first = made.find((vector) => vector);
	if (!first) return segments;
	const start = firstBlockToEmbed(
		segments.map(({ block }) => block),
		first.values.length,
	);
	const oldest = rows.reduce((least, row) => (row.position < least.position ? row : least));
	return segments.map((segment, at) => {
		const { block } = segment;
		const isWanted = at >= start;
		if (
			isWanted ? rowAt(block.table, rowsIn(block) - 1).position < oldest.position : !block.vectors
		) {
			return segment;
		}
		const passages = passagesIn(block);
		if (isWanted && !passages.some((passage) => vectors.has(keyOf(passage)))) return segment;
		for (const passage of passages) {
			const old = isSameModel(passage.vector?.model, first.model) ? passage.vector : undefined;
			passage.vector = isWanted ? (vectors.get(keyOf(passage)) ?? old) : undefined;
		}
		return segmentOf(passages);
	});
}

/**
 * Reads the texts of a batch. Usually `head` already holds them all. `wrong` lists the entries that
 * changed since they were indexed.
 */
async function readBatchTexts(session: Session, head: Page, batch: Row[]) {
	const positions = [...new Set(batch.map(({ position }) => position))];
	const texts = new Map<string, string>();
	const atHand = head.entries.filter(({ position }) => positions.includes(position));
	const { entries } =
		atHand.length === positions.length
			? { entries: atHand }
			: await pageAt(session, positions, SEARCHED);
	for (const entry of entries) {
		const start = `${entry.position} ${fingerprintOf(entry)}`;
		piecesIn(entry).forEach(({ text }, piece) => texts.set(`${start} ${piece}`, text.trim()));
	}
	return {
		rows: batch.filter((row) => texts.has(keyOf(row))),
		texts: batch.flatMap((row) => texts.get(keyOf(row)) ?? []),
		wrong: batch.filter((row) => !texts.has(keyOf(row))).map(({ position }) => position),
	};
}

/** Returns false if another worker is embedding, or has changed the index since it was opened. */
async function claim(
	{ session }: IndexScope,
	{ snapshot }: SessionIndex,
	now: number,
): Promise<boolean> {
	// The snapshot lacks the claim, so the first attempt assumes that nobody holds it.
	const reading = { documents: [ManifestDocument, EmbeddingClaim], loaded: snapshot };
	const { result } = await update(session, reading, (tx) => {
		if (tx.read !== snapshot) return false;
		tx.dependOn(ManifestDocument);
		tx.set(EmbeddingClaim, {}, { expiresAt: now + CLAIM_MS });
		return true;
	});
	return result === true;
}

async function releaseClaim({ session }: IndexScope, { snapshot }: SessionIndex): Promise<void> {
	await update(session, { documents: [], loaded: snapshot }, (tx) => tx.remove(EmbeddingClaim));
}

export async function embedBacklog(
	scope: IndexScope & { now(): number },
	embedder: Embedder,
	given: CurrentModel,
	backoff: Backoff,
	maxBatches = BATCHES_IN_A_TURN,
): Promise<void> {
	const { session } = scope;
	let current = given;
	for (let batches = 0; batches < maxBatches; batches++) {
		const { index, head } = await openIndexAndHead(scope);
		// Another worker may have made the first vectors since the question was asked.
		current = { ...current, model: current.model ?? latestModel(blocksOf(index), current.name) };
		const { batch, missing } = backlogOf(blocksOf(index), current);
		if (missing === 0 || !(await claim(scope, index, scope.now()))) return;
		try {
			const { rows, texts, wrong } = await readBatchTexts(session, head, batch);
			const past = { hasFailed: !backoff.isWorthWaiting(), known: current.model };
			const embed = () => passageVectors(embedder, texts, past);
			const made = texts.length > 0 ? await backoff.attempt(embed, BATCH_WAIT_MS) : undefined;
			await updateIndex(scope, { opened: index, wrong }, (segments, tx) => {
				tx.remove(EmbeddingClaim);
				return withVectors(segments, rows, made?.vectors ?? []);
			});
			const isSame = made && isSameModel(current.model, made.model);
			// Stop when nothing is left, or when the model skipped some texts. The next turn retries those.
			if ((isSame && missing <= BATCH) || made?.vectors.includes(undefined)) return;
			current = { ...current, model: made?.model ?? current.model };
		} catch (error) {
			await releaseClaim(scope, index);
			throw error;
		}
	}
}

export interface ImportWatcher {
	signal?: AbortSignal;
	/** Called after each few batches with the number of passages that have a vector. */
	onProgress?: (embedded: number, total: number) => void;
}

/** Embeds every passage. If some are left without a vector, returns the reason. */
async function embedAll(scope: Scope, embedder: Embedder, { signal, onProgress }: ImportWatcher) {
	const backoff = backoffOf(scope);
	if (backoff.isPausing()) return backoff.failures()?.cause;
	// Only a failed probe is reported to the backoff. A successful one would clear the failures of real
	// batches.
	const probed = await probeModel(embedder).catch((error: Error) =>
		backoff.attempt(() => Promise.reject(error), BATCH_WAIT_MS),
	);
	const current = { ...probed, name: probed.model.name };
	for (let before = Infinity; ;) {
		const { total, missing } = backlogOf(blocksOf(await openIndex(scope)), current);
		onProgress?.(total - missing, total);
		if (missing === 0 || signal?.aborted) return undefined;
		if (missing >= before) return 'the model left some out, or another run is embedding them';
		before = missing;
		await embedBacklog(scope, embedder, current, backoff);
	}
}

/** Embeds an imported history at once. Its messages are stored already, so a failure is only a warning. */
export async function embedImported(scope: Scope, embedder: Embedder, watcher: ImportWatcher) {
	const cause = await embedAll(scope, embedder, watcher).catch(messageOf);
	if (cause === undefined) return;
	scope.observer.warn(
		`The messages were imported, but not all were embedded: ${cause}. They are found by their words, and later turns embed the rest.`,
	);
}
