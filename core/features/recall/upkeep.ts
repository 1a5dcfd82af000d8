// Background jobs that save and embed indexes. No reply waits for them.
import { BATCH } from '../../models/embeddings-model';
import { type AttachmentKind, type Job, type JobKind, outcomeWithin } from '../../runtime/runtime';
import type { Scope } from '../../scope/scope';
import { backlogOf, backoffOf, type CurrentModel, embedBacklog } from './embedding';
import { renewExtract } from './other-conversations';
import type { Found } from './searching';
import { blocksOf, saveIndex } from './session-index';
import { type Block, latestModel } from './stored/block';

const SAVING: JobKind<void> = { name: 'saving the index' };
const EMBEDDING: JobKind<void> = { name: 'embedding' };
const EMBEDDING_OTHERS: JobKind<void> = { name: 'embedding other conversations' };

/** The index is saved once it has this many new passages. Indexing fewer again is cheaper than a write. */
const MIN_UNSAVED_PASSAGES = 12;
/**
 * The most embedding requests that one turn makes for the user's other conversations. A short conversation
 * takes one.
 */
const BATCHES_FOR_OTHERS = 64;
/** A warning is logged when more conversations than this lack vectors. */
const MAX_UNEMBEDDED_WITHOUT_WARNING = 8;
/**
 * Closing the memory waits only for jobs that are younger than this, so a job that began with the load
 * delays no reply.
 */
const SETTLE_MS = 50;

/** Noted by a memory's load, for the embedding that starts when it closes. */
const CURRENT_MODEL: AttachmentKind<CurrentModel> = {};

function embedOwn(scope: Scope, blocks: Block[], current: CurrentModel, saving?: Job<void>): void {
	const { session, runtime, embedder, observer } = scope;
	const { total, missing } = backlogOf(blocks, current);
	if (!embedder || missing === 0) return;
	if (blocks.some(({ vectors }) => vectors && vectors.model.name !== current.name)) {
		observer.warn(
			'The embeddings model has changed, so this conversation is being embedded again.',
		);
	}
	if (missing > BATCH) {
		observer.warn(
			`Recall by meaning has read ${total - missing} of this conversation's ${total} passages so far, and reads more with each turn. The rest are found by their words.`,
		);
	}
	if (backoffOf(scope).isPausing()) return;
	runtime.start(session.id, EMBEDDING, async () => {
		await saving?.outcome;
		await embedBacklog(scope, embedder, current, backoffOf(scope));
	});
}

function embedOthers(scope: Scope, { others }: Found, current: CurrentModel): void {
	const { user, embedder, runtime } = scope;
	// Text that is withheld from this workflow must not be sent to its embeddings model either.
	const due = others
		.filter(({ isPartlyWithheld }) => !isPartlyWithheld)
		.map(({ listed, blocks }) => ({ listed, ...backlogOf(blocks, current) }))
		.filter(({ missing }) => missing > 0)
		.reverse();
	if (!user || !embedder || due.length === 0) return;
	if (due.length > MAX_UNEMBEDDED_WITHOUT_WARNING) {
		scope.observer.warn(
			`Recall by meaning has read ${others.length - due.length} of this user's ${others.length} other conversations so far, and reads more with each turn. The rest are found by their words.`,
		);
	}
	const backoff = backoffOf(scope);
	if (backoff.isPausing()) return;
	// The user's own messages in all conversations are embedded before any replies are.
	const batchesFor = (passages: number) => Math.ceil(passages / BATCH);
	const steps = [
		...due.map(({ listed, missingOfUsers }) => ({ listed, batches: batchesFor(missingOfUsers) })),
		...due.map(({ listed, missing, missingOfUsers }) => ({
			listed,
			batches: batchesFor(missing) - batchesFor(missingOfUsers),
		})),
	];
	const own = runtime.running(scope.session.id, EMBEDDING);
	runtime.start(scope.session.id, EMBEDDING_OTHERS, async () => {
		// Wait for the present conversation's job, so that a failing model is called only once.
		if ('failure' in ((await own?.outcome) ?? {})) return;
		let left = BATCHES_FOR_OTHERS;
		for (const { listed, batches } of steps) {
			const allowed = Math.min(batches, left);
			if (allowed === 0) continue;
			left -= allowed;
			const session = scope.store.sessionAt(listed.storedKey);
			await embedBacklog({ ...scope, session }, embedder, current, backoff, allowed);
			await renewExtract(scope, user, listed);
		}
	});
}

export function startUpkeep(scope: Scope, found: Found): void {
	const { session, runtime, embedder } = scope;
	const { index, others, vector } = found;
	if (!index) return;
	const saving =
		index.unsaved >= MIN_UNSAVED_PASSAGES
			? runtime.start(session.id, SAVING, async () => void (await saveIndex(scope, index)))
			: undefined;
	if (!embedder || !vector) return;

	const blocks = [...others.flatMap((other) => other.blocks), ...blocksOf(index)];
	const { name } = vector.model;
	const current = { name, model: latestModel(blocks, name), dimensions: vector.values.length };
	runtime.attached(CURRENT_MODEL).set(scope, current);
	embedOwn(scope, blocksOf(index), current, saving);
	embedOthers(scope, found, current);
}

function jobsOf({ runtime, session }: Scope): Array<Job<void>> {
	return [SAVING, EMBEDDING, EMBEDDING_OTHERS].flatMap(
		(kind) => runtime.running(session.id, kind) ?? [],
	);
}

/** As the memory closes: waits briefly for its jobs, warns of failures, and embeds the last turn. */
export async function settle(scope: Scope): Promise<void> {
	const { session, runtime, observer, embedder } = scope;
	const backoff = backoffOf(scope);
	const left = (job: Job<void>) => job.startedAt + SETTLE_MS - performance.now();
	await Promise.all(
		jobsOf(scope)
			.filter((job) => left(job) > 0 && backoff.isWorthWaiting())
			.map((job) => outcomeWithin(job, left(job))),
	);

	const failureOf = (kind: JobKind<void>) => runtime.lastFailure(session.id, kind)?.failure;
	const unsaved = failureOf(SAVING);
	if (unsaved) observer.warn(`Recall could not store its index, and will try again: ${unsaved}`);
	const current = runtime.attached(CURRENT_MODEL).get(scope);
	if (!current || !embedder) return;
	const unembedded =
		backoff.failures()?.cause ?? failureOf(EMBEDDING) ?? failureOf(EMBEDDING_OTHERS);
	if (unembedded) {
		observer.warn(
			`Some messages are found by their words only, because embedding them failed: ${unembedded}. ${backoff.nextTry()}`,
		);
	}
	// This may be the conversation's last turn, which the user's next conversation should find.
	if (scope.user && !unembedded) {
		runtime.start(session.id, EMBEDDING, () => embedBacklog(scope, embedder, current, backoff));
	}
}

/** Resolves when this process has no job left for the conversation's index. */
export async function upkeepDone(scope: Scope): Promise<void> {
	await Promise.all(jobsOf(scope).map(({ outcome }) => outcome));
}
