// List's Active After and Active Before.
import { activeDirectory, type StoreScope } from '../scope/scope';
import { UNDATED_BELOW } from './catch-up';
import { type Preview, previewsInBatches } from './overview';

export interface DateFilter {
	activeAfter?: number;
	activeBefore?: number;
}

export function filtersByDate({ activeAfter, activeBefore }: DateFilter): boolean {
	return activeAfter !== undefined || activeBefore !== undefined;
}

/** An undated conversation may be a minute old or ten years, so it matches no date filter. */
export function isInTime(query: DateFilter, { overview, listTimes, listed }: Preview): boolean {
	if (!filtersByDate(query)) return true;
	if (!overview?.lastAt) return false;
	const { activeAfter = -Infinity, activeBefore = Infinity } = query;
	// The directory lags behind what n8n's own nodes write.
	const activeAt = Math.max(listTimes.paused ?? listed.at, Date.parse(overview.lastAt));
	return activeAt >= activeAfter && activeAt < activeBefore;
}

const MAX_UNDATED_COUNTED = 10_000;

/** Counts the conversations at the undated end of the directory, which a list by date does not reach. */
export async function countUndated(scope: StoreScope, isWanted: (preview: Preview) => boolean) {
	const undated = await scope.store
		.directory(activeDirectory(scope.namespace))
		.page({ after: { at: UNDATED_BELOW, storedKey: '' }, limit: MAX_UNDATED_COUNTED });
	let count = 0;
	for await (const previews of previewsInBatches(scope, undated))
		count += previews.filter(isWanted).length;
	return { count, isAll: undated.length < MAX_UNDATED_COUNTED };
}

export function warnOfUndated({ observer }: StoreScope, count: number, isAll: boolean): void {
	if (count === 0) return;
	observer.warn(
		`Left out ${isAll ? '' : 'at least '}${count} undated ${count === 1 ? 'conversation' : 'conversations'}. n8n's own memory nodes do not note when a message was written, so no date filter can match them. List them without Active After and Active Before: their "lastAt" is null.`,
	);
}
