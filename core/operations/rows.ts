// The rows of the inbox's list.
import { isFromUser, textOf } from '../messages/message';
import { cutToChars } from '../messages/tokens';
import type { StoreScope } from '../scope/scope';
import { readEntries } from '../storage/paging';
import { filterOf, listConversations, type ListQuery } from './list';
import { type Mention, mentionsAmong } from './mentions';
import {
	isWithinNamespace,
	type Overview,
	type Preview,
	PREVIEW_CHARS,
	previewsInBatches,
} from './overview';

/** A hand-off puts tool calls, a reply and a note after the customer's question. */
const QUESTION_RANGE = { end: 'newest', limit: 24, maxBytes: 2 ** 17, brief: true } as const;

export interface Row extends Overview {
	storedKey: string;
	/** Changes when messages are edited or deleted. */
	revision: string;
	/** The last words of a customer who waits, or whose chat has failed. */
	question?: string;
	/** Where a search found its words. */
	mention?: Mention;
}

export type RowQuery = Omit<ListQuery, 'narrow' | 'isWatched'> & { text?: string };

async function addQuestions({ store }: StoreScope, rows: Row[]): Promise<void> {
	const asking = rows.filter(({ waitingSince, failed }) => waitingSince !== null || failed);
	if (asking.length === 0) return;
	const reads = await store.readMany(
		asking.map(({ storedKey }) => ({ storedKey, query: { entries: QUESTION_RANGE } })),
	);
	for (const [index, row] of asking.entries()) {
		const entries = await readEntries(reads[index]?.entries ?? [], { textChars: PREVIEW_CHARS });
		const question = entries.findLast(({ message }) => isFromUser(message))?.message;
		if (question) row.question = cutToChars(textOf(question.content), PREVIEW_CHARS);
	}
}

function rowOf({ listed, page }: Preview, overview: Overview, mention?: Mention): Row {
	return { ...overview, storedKey: listed.storedKey, revision: page.revision, mention };
}

export async function listRows(scope: StoreScope, { text, ...query }: RowQuery) {
	const rows = new Map<Overview, Row>();
	const narrow = async (previews: Preview[]) => {
		const mentions = text ? await mentionsAmong(scope, previews, text) : undefined;
		const kept = previews.filter(({ listed }) => !mentions || mentions.has(listed.storedKey));
		for (const preview of kept) {
			const { overview, listed } = preview;
			if (overview) rows.set(overview, rowOf(preview, overview, mentions?.get(listed.storedKey)));
		}
		return kept;
	};
	const page = await listConversations(scope, { ...query, isWatched: true, narrow });
	const conversations = page.conversations.flatMap((overview) => rows.get(overview) ?? []);
	await addQuestions(scope, conversations);
	return { conversations, nextCursor: page.nextCursor };
}

export type ShownRow = Pick<Row, 'storedKey' | 'revision'>;

/**
 * Reads rows again, and leaves out those that are gone or no longer pass the filters. Only a row whose revision
 * has changed is searched again and given a mention, because the words that were found may have been erased.
 */
export async function rereadRows(
	scope: StoreScope,
	shown: ShownRow[],
	{ text, ...filters }: Omit<RowQuery, 'limit'>,
): Promise<Row[]> {
	const isWanted = filterOf(filters);
	const revisions = new Map(shown.map(({ storedKey, revision }) => [storedKey, revision]));
	const isEdited = ({ listed, page }: Preview) => page.revision !== revisions.get(listed.storedKey);
	const sessions = shown.map(({ storedKey }) => ({ storedKey, at: 0 }));
	const rows: Row[] = [];
	for await (const previews of previewsInBatches(scope, sessions)) {
		const wanted = previews.filter(
			(preview) => isWanted(preview) && isWithinNamespace(scope, preview),
		);
		const mentions = text ? await mentionsAmong(scope, wanted.filter(isEdited), text) : undefined;
		const batch = wanted.flatMap((preview) => {
			const { overview, listed } = preview;
			const hasLostWords = mentions && isEdited(preview) && !mentions.has(listed.storedKey);
			return overview && !hasLostWords
				? rowOf(preview, overview, mentions?.get(listed.storedKey))
				: [];
		});
		await addQuestions(scope, batch);
		rows.push(...batch);
	}
	return rows;
}
