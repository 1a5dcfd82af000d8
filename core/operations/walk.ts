// Iterates over a directory as it was when the walk began, so that a conversation that gets a new
// message meanwhile is neither missed nor met twice.
import type { StoreScope } from '../scope/scope';
import type { Listed, Pages } from '../storage/contract';
import { listedIn } from '../storage/directories';
import { byTimeAndKey } from '../storage/keys';
import { NO_TEXT, pagesOf } from '../storage/paging';

export interface WalkPlace {
	/** When the walk began. */
	began: number;
	/** The last conversation that has been dealt with. */
	after?: Listed;
}

/** A conversation's time in the directory when the walk began, if it was there. */
async function timeThen(
	{ store }: StoreScope,
	storedKey: string,
	began: number,
): Promise<number | undefined> {
	const reading = { ...NO_TEXT, firstPage: 8 };
	for await (const { entries } of pagesOf(store.sessionAt(storedKey), 'newest', reading)) {
		const earlier = entries.findLast(({ at = 0 }) => at <= began);
		if (earlier) return earlier.at ?? Number(earlier.position);
	}
	return undefined;
}

/** The conversations that got a message since the walk began, and whose old place it has yet to reach. */
async function moved(
	scope: StoreScope,
	directory: Pages,
	{ began, after }: WalkPlace,
): Promise<Listed[]> {
	const found: Listed[] = [];
	for await (const { storedKey } of listedIn(directory, { since: began + 1 })) {
		const at = await timeThen(scope, storedKey, began);
		if (at !== undefined && (!after || byTimeAndKey({ storedKey, at }, after) < 0))
			found.push({ storedKey, at });
	}
	return found;
}

/** The next conversations of a walk, latest first. Fewer than `limit` means that it has ended. */
export async function nextOfWalk(
	scope: StoreScope,
	directory: Pages,
	place: WalkPlace,
	limit: number,
): Promise<Listed[]> {
	// The page is read first. A conversation that moves between the two reads is then in both, and is not missed.
	const page = await directory.page({
		after: place.after ?? { at: place.began + 1, storedKey: '' },
		limit,
	});
	const all = new Map(
		[...(await moved(scope, directory, place)), ...page].map((item) => [item.storedKey, item]),
	);
	return [...all.values()].sort((a, b) => byTimeAndKey(b, a)).slice(0, limit);
}

/** A walk from the latest conversation on. Its time is the directory's own, so no clock can be off. */
export async function beginWalk(directory: Pages): Promise<WalkPlace> {
	const [latest] = await directory.page({ limit: 1 });
	return { began: latest?.at ?? 0 };
}
