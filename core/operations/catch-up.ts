// n8n's own nodes and older releases write sessions without listing them. A scan finds those.
import { commitOf, jsonDocument, jsonIn } from '../storage/documents';
import { type KeyedKind, ALWAYS_STAYS } from '../lifecycle/registry';
import { activeDirectory, type StoreScope } from '../scope/scope';
import type { Listed, ScanStep } from '../storage/contract';
import { requireFullRights } from '../storage/rights';
import { seemsWithin } from './namespace';

const PROGRESS = 'progress';
const FIRST_PASS_MS = 20_000;
/** Later passes take so many steps with each first page, whatever the size of the store. */
const LATER_STEPS = 2;

/** Times below this are no dates. They only order the sessions that have none. */
export const UNDATED_BELOW = 1e11;

interface Progress {
	cursor?: string;
	passedOnce: boolean;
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
	const shelf = store.shelf(`scan ${JSON.stringify(namespace)}`);
	const read = await shelf.read({ documents: [PROGRESS] });
	requireFullRights(read);
	const before = jsonIn<Progress>(read, PROGRESS) ?? { passedOnce: false };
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
		await shelf.commit(commitOf({ put: { [PROGRESS]: jsonDocument(progress) } }));
	}
	if (!progress.passedOnce) {
		observer.warn(
			'Conversations that were stored before are still being gathered, so some are missing. Run this again until the warning is gone.',
		);
	}
}

export const SCAN_PROGRESS: KeyedKind = {
	name: "List's progress",
	home: 'namespace',
	holds: 'nobody',
	documents: [PROGRESS],
	on: ALWAYS_STAYS,
	exported: null,
};
