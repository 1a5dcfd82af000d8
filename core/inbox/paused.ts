import { PAUSE, pausedDirectory, pausedUntil } from '../gate/pause';
import { readEntry } from '../messages/turns';
import type { StoreScope } from '../scope';
import type { Pages } from '../stores/contract';
import { SortedDirectory } from '../stores/in-process/directory';
import { allIn } from './walk';

/** The paused conversations by last activity. They are few, so they are sorted here. */
export async function pausedByActivity(scope: StoreScope): Promise<Pages> {
	const [paused, sorted] = [pausedDirectory(scope), new SortedDirectory()];
	for (const listed of await allIn(paused)) {
		const read = await scope.store.sessionAt(listed.storedKey).read({
			entries: { end: 'newest', limit: 1, maxBytes: 1, brief: true },
			documents: [PAUSE],
		});
		if (pausedUntil(read))
			sorted.set(listed.storedKey, read.entries.map(readEntry)[0]?.at ?? listed.at);
		else await paused.remove([listed]);
	}
	return sorted;
}
