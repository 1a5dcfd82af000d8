// Embeds an imported history at once, so that its first question finds it by meaning.
import type { Embedder } from '../../embedder';
import { messageOf } from '../../errors';
import type { Scope } from '../../scope';
import { backlogOf, embedBacklog } from './embedding';
import { BATCH_WAIT_MS, probeModel } from './meaning';
import { blocksOf, openIndex } from './session-index';
import { backoffOf } from './upkeep';

export interface Watching {
	signal?: AbortSignal;
	/** Told, now and then, how many of the conversation's passages have a vector. */
	onProgress?: (embedded: number, total: number) => void;
}

/** Gives the reason if some passages are left. */
async function embedAll(scope: Scope, embedder: Embedder, { signal, onProgress }: Watching) {
	const backoff = backoffOf(scope);
	if (backoff.isPausing()) return backoff.failures()?.cause;
	const { unstorable } = await openIndex(scope);
	if (unstorable) return unstorable;
	// Only its failure counts: its success would clear those of a model that fails on real batches.
	const probed = await probeModel(embedder).catch((error: Error) =>
		backoff.attempt(() => Promise.reject(error), BATCH_WAIT_MS),
	);
	const target = { ...probed, name: probed.model.name };
	for (let before = Infinity; ;) {
		const { total, missing } = backlogOf(blocksOf(await openIndex(scope)), target);
		onProgress?.(total - missing, total);
		if (missing === 0 || signal?.aborted) return undefined;
		if (missing >= before) return 'the model left some out, or another run is embedding them';
		before = missing;
		await embedBacklog(scope, embedder, target, backoff);
	}
}

/** The messages are stored already, so a failure is only a warning. */
export async function embedImported(scope: Scope, embedder: Embedder, watching: Watching) {
	const cause = await embedAll(scope, embedder, watching).catch(messageOf);
	if (cause === undefined) return;
	scope.observer.warn(
		`The messages were imported, but not all were embedded: ${cause}. They are found by their words, and later turns embed the rest.`,
	);
}
