import { PAGE_BYTES } from '../../log';
import { commitOf } from '../../documents';
import { bytesOf, passagesIn, positionAt } from '../../recall-index/block';
import { listingOf, replacing, type Segment, segmentsOf } from '../../recall-index/segments';
import type { Commit, Session, Span } from '../../stores/contract';
import { type IndexScope, remember, type SessionIndex } from './session-index';

/** A trim has no manifest to change before the first is stored, so that one checks the log's start. */
async function untrimmed(session: Session, segments: Segment[]) {
	const { entries } = await session.read({ entries: { end: 'oldest', limit: 1, maxBytes: 1 } });
	const [anchor] = entries;
	if (!anchor) return undefined;
	const span: Span = { from: anchor.position, count: 0, anchor };
	const left = segments.flatMap((segment) =>
		positionAt(segment.block.table, 0) >= anchor.position
			? segment
			: segmentsOf(passagesIn(segment.block).filter(({ position }) => position >= anchor.position)),
	);
	return { segments: left, span };
}

/** Stores what the store lacks, in steps of bounded size. Gives false when another writer was first. */
export async function saveIndex(
	scope: IndexScope,
	index: SessionIndex,
	withLastStep?: Omit<Commit, 'id'>,
): Promise<boolean> {
	const { session } = scope;
	let { stored } = index;
	const start = stored.version
		? { segments: index.segments, span: undefined }
		: await untrimmed(session, index.segments);
	if (!start) return false;
	const { segments, span } = start;
	for (let done = false; !done;) {
		const names = new Set(stored.listings.map(({ name }) => name));
		const isNew = ({ name }: Segment) => !names.has(name);
		// Only a start of the index can be stored by itself: it is extended from its end.
		const stopsFrom = segments.findLastIndex((segment) => !isNew(segment)) + 1;
		let bytes = 0;
		const last = segments.findIndex((segment, at) => {
			bytes += isNew(segment) ? bytesOf(segment.block) : 0;
			return bytes > PAGE_BYTES && at >= stopsFrom;
		});
		const step = last < 0 ? segments : segments.slice(0, last + 1);
		done = step.length === segments.length;
		const { changes, manifest } = replacing(stored, step.map(listingOf), step.filter(isNew));
		const expect = { revision: index.revision, span: stored.version ? undefined : span };
		const commit = commitOf(changes, { expect }, done ? withLastStep : undefined);
		if (!(await session.commit(commit))) return false;
		stored = manifest;
	}
	remember(scope, { ...index, segments, stored, unsaved: 0 });
	return true;
}
