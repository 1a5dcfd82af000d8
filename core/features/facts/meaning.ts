// The vectors of a user's facts. They are made in the background, and no reply waits for them.
import { BATCH, BATCH_WAIT_MS, passageVectors } from '../../models/embeddings-model';
import {
	isSameModel,
	type Model,
	similarities,
	type Vector,
	vectorsOf,
} from '../../models/vectors';
import { Backoff, modelJob } from '../../runtime/backoff';
import type { Embedder } from '../../runtime/embedder';
import type { CacheKind, JobKind } from '../../runtime/runtime';
import type { StoreScope } from '../../scope/scope';
import type { User } from '../../scope/user';
import { readFrom, update } from '../../storage/update';
import { hashOf } from '../../text/hash';
import { Facts, type StoredVector, vectorDocumentOf } from './document';
import type { Fact } from './fact';

/** By the ID of their fact. */
type VectorsById = Map<string, Omit<StoredVector, 'values'> & Vector>;

const CACHED_VECTORS: CacheKind<VectorsById> = { maxBytes: 2 ** 25 };
const EMBED: JobKind<void> = { name: 'embed facts' };
const EMBEDDING_FACTS = modelJob('embeddings');

/** The facts' vectors of the newest model with this name. Only what the process lacks is read. */
async function vectorsFor({ runtime }: StoreScope, { shelf }: User, facts: Fact[], name: number) {
	const cached = runtime.cache(CACHED_VECTORS).get(shelf.id);
	const held: VectorsById = new Map();
	const hold = ({ id, text }: Fact, vector: ReturnType<VectorsById['get']>) =>
		vector?.hash === hashOf(text) && vector.model.name === name && held.set(id, vector);
	const missing = facts.filter((fact) => !hold(fact, cached?.get(fact.id)));
	if (missing.length > 0) {
		const read = await readFrom(shelf, { documents: missing.map(vectorDocumentOf) });
		for (const fact of missing) {
			const stored = vectorDocumentOf(fact).from(read);
			hold(
				fact,
				stored && { ...stored, values: new Int8Array(Buffer.from(stored.values, 'base64')) },
			);
		}
	}
	const [newest] = [...held.values()].sort((a, b) => b.at - a.at);
	for (const [id, { model }] of held) if (!isSameModel(newest?.model, model)) held.delete(id);
	runtime
		.cache(CACHED_VECTORS)
		.set(shelf.id, held, held.size * ((newest?.values.length ?? 0) + 300));
	return { held, model: newest?.model };
}

/** Stores the vectors, except for a fact that was removed or reworded meanwhile. */
async function store(
	scope: StoreScope,
	{ shelf }: User,
	facts: Fact[],
	made: Array<Vector | undefined>,
) {
	await update(shelf, { documents: [Facts] }, (tx) => {
		const texts = new Map(tx.get(Facts).map(({ id, text }) => [id, text]));
		for (const [index, fact] of facts.entries()) {
			const vector = made[index];
			if (!vector || texts.get(fact.id) !== fact.text) continue;
			const values = Buffer.from(vector.values).toString('base64');
			tx.set(vectorDocumentOf(fact), {
				...vector,
				values,
				hash: hashOf(fact.text),
				at: scope.now(),
			});
		}
	});
}

function startEmbedding(
	scope: StoreScope,
	user: User,
	embedder: Embedder,
	facts: Fact[],
	known?: Model,
) {
	const backoff = new Backoff(scope, EMBEDDING_FACTS, user.shelf.id);
	const cause = backoff.failures()?.cause;
	if (cause) {
		scope.observer.warn(
			`Some facts were chosen by words only, because the embeddings model failed: ${cause}. ${backoff.nextTry()}`,
		);
	}
	if (backoff.isPausing()) return;
	scope.runtime.start(user.shelf.id, EMBED, async () => {
		for (let start = 0; start < facts.length; start += BATCH) {
			const batch = facts.slice(start, start + BATCH);
			const texts = batch.map(({ text }) => text);
			const past = { hasFailed: !backoff.isWorthWaiting(), known };
			const made = await backoff.attempt(
				() => passageVectors(embedder, texts, past),
				BATCH_WAIT_MS,
			);
			await store(scope, user, batch, made.vectors);
		}
	});
}

/** Each fact's cosine with the question, or NaN while it has no vector. It has the missing ones made. */
export async function closenessTo(
	question: Vector,
	facts: Fact[],
	scope: StoreScope,
	user: User,
): Promise<number[]> {
	const { held, model } = await vectorsFor(scope, user, facts, question.model.name);
	const missing = facts.filter(({ id }) => !held.has(id));
	if (scope.embedder && missing.length > 0)
		startEmbedding(scope, user, scope.embedder, missing, model);
	const vectors = vectorsOf(facts.map(({ id }) => held.get(id)));
	return vectors && model ? [...similarities(vectors, { ...question, model })] : [];
}
