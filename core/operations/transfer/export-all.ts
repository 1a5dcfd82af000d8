// Export All: everything in a namespace that cannot be derived again, as pages of plain JSON items.
import { kindsAt } from '../../lifecycle/kinds';
import type { StoreScope } from '../../scope/scope';
import { fromCursor, toCursor } from '../cursor';
import { migrateNamespace } from '../migrations';
import { conversationParts, type Part, shelfParts, type Within } from './export-holders';
import { sourcesOf, type Subject } from './inventory';
import { EXPORT_FORMAT, type ExportItem, type Site } from './item';

/** n8n keeps a node's whole output in memory, so a page ends early at this size. */
const MAX_PAGE_CHARS = 32 * 2 ** 20;

/** A step of an inventory need not come out the same twice, so a place has what is left of its step. */
interface Place {
	source: number;
	/** Where that source's next step starts. */
	cursor?: string;
	pending: Subject[];
	/** For the first of those. */
	within: Within;
}

async function* partsOf(
	scope: StoreScope,
	subject: Subject,
	within: Within,
): AsyncGenerator<Part, void> {
	if ('storedKey' in subject) return yield* conversationParts(scope, subject.storedKey, within);
	if ('shelf' in subject) return yield* shelfParts(scope, subject.shelf, subject.id, within);
	const { kind: type, listed } = subject;
	const kind = kindsAt(scope, 'key').find(({ name }) => name === type);
	for await (const { data, place } of kind?.backup.parts(scope, listed, within.name) ?? [])
		yield { content: { type, key: listed.key, data }, within: { name: place } };
}

/** Yields each part, with a function that gives the place from which it comes again. */
async function* partsFrom(scope: StoreScope, start: Place, signal?: AbortSignal) {
	const sources = sourcesOf(scope);
	for (let place = start; ;) {
		for (const [index, subject] of place.pending.entries()) {
			signal?.throwIfAborted();
			const current = place;
			for await (const { content, within } of partsOf(
				scope,
				subject,
				index === 0 ? place.within : {},
			))
				yield {
					content,
					place: () => ({ ...current, pending: current.pending.slice(index), within }),
				};
		}
		const step = await sources[place.source]?.(place.cursor);
		if (!step) return;
		const source = step.cursor === undefined ? place.source + 1 : place.source;
		place = { source, cursor: step.cursor, pending: step.items, within: {} };
	}
}

export interface ExportQuery {
	limit: number;
	cursor?: string;
	site: Site;
	signal?: AbortSignal;
}

/** The last item has `nextCursor`, unless it is the end. */
export async function exportAll(scope: StoreScope, query: ExportQuery): Promise<ExportItem[]> {
	const kind = `export ${scope.namespace}`;
	const resumed = fromCursor<{ place: string }>(kind, query.cursor, { place: 'string' });
	if (!resumed) await migrateNamespace(scope);
	const start = resumed
		? (JSON.parse(resumed.place) as Place)
		: { source: 0, pending: [], within: {} };

	const items: ExportItem[] = [];
	let chars = 0;
	for await (const { content, place } of partsFrom(scope, start, query.signal)) {
		const last = items.at(-1);
		if (last && (items.length >= query.limit || chars >= MAX_PAGE_CHARS)) {
			last.nextCursor = toCursor(kind, { place: JSON.stringify(place()) });
			break;
		}
		// This also drops the fields that are undefined, so the item is the same after a stay in a file.
		const json = JSON.stringify({
			sessionMemoryExport: EXPORT_FORMAT,
			...content,
			from: query.site,
		});
		items.push(JSON.parse(json) as ExportItem);
		chars += json.length;
	}
	return items;
}
