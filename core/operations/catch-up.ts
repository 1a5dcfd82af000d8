// n8n's own nodes and older releases write conversations without listing them. A scan finds those.
import { defineMetadata } from '../lifecycle/kinds';
import { activeDirectory, type StoreScope } from '../scope/scope';
import type { Listed, ScanStep, Shelf } from '../storage/contract';
import { readFrom, update } from '../storage/update';
import { seemsWithin } from './namespace';

const FIRST_PASS_MS = 20_000;
/** Later passes take so many steps with each first page, whatever the size of the store. */
const LATER_STEPS = 2;

/** Times below this are not dates. They only order the conversations that have none. */
export const UNDATED_BELOW = 1e11;

interface Progress {
	cursor?: string;
	passedOnce: boolean;
}

export const ScanProgress = defineMetadata<Progress>({
	name: 'progress',
	home: 'namespace',
	empty: () => ({ passedOnce: false }),
});

/** Holds how far the scan and the migrations of a namespace have come. */
export function namespaceShelf({ store, namespace }: StoreScope): Shelf {
	return store.shelf(`scan ${JSON.stringify(namespace)}`);
}

function listable({ sessions }: ScanStep, namespace: string): Listed[] {
	return sessions
		.filter(({ storedKey }) => seemsWithin(storedKey, namespace))
		.map(({ storedKey, at, position }) => ({
			storedKey,
			at: Math.round(at ?? Math.min(Number(position), UNDATED_BELOW - 1)),
		}));
}

/** Brings the namespace's directory up to date, as far as a short time allows. */
export async function catchUp(scope: StoreScope): Promise<void> {
	const { store, namespace, observer } = scope;
	if (!store.scan) return;
	const shelf = namespaceShelf(scope);
	const read = await readFrom(shelf, { documents: [ScanProgress] });
	const before = ScanProgress.from(read);
	const progress = { ...before };
	const start = performance.now();
	for (let steps = 1; ; steps++) {
		const step = await store.scan(progress.cursor);
		const sessions = listable(step, namespace);
		if (sessions.length > 0) await store.directory(activeDirectory(namespace)).raise(sessions);
		progress.cursor = step.cursor;
		progress.passedOnce ||= step.done;
		const isEnough = before.passedOnce
			? steps >= LATER_STEPS
			: performance.now() - start > FIRST_PASS_MS;
		if (step.done || isEnough) break;
	}
	if (JSON.stringify(progress) !== JSON.stringify(before)) {
		await update(shelf, { documents: [ScanProgress], loaded: read }, (tx) =>
			tx.set(ScanProgress, progress),
		);
	}
	if (!progress.passedOnce) {
		observer.warn(
			'Conversations that were stored before are still being gathered, so some are missing. Run this again until the warning is gone.',
		);
	}
}
