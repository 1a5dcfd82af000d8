import { asObject, tryParse } from '../../util/json';
import {
	type Entry,
	type EntryRange,
	type LookAlike,
	type NamespaceGuesses,
	type ReadRequest,
	type Session,
	type Snapshot,
	STAMP,
} from '../contract';
import { namespaceOf } from '../keys';
import { reachesLimit } from '../rules';
import {
	hasDocument,
	isExpired,
	liveDocument,
	liveState,
	type LocalRecord,
	type State,
} from './record';

const BRIEF_FIELD = '"brief":"';
const MAX_BRIEF_CHARS = 70_000;

/** The brief is the last field of the stamp, so it is found without parsing the entry. */
function briefOf(entry: Entry): Entry {
	const end = entry.raw.slice(-MAX_BRIEF_CHARS);
	if (!end.endsWith('"}}') || !end.includes(BRIEF_FIELD)) return entry;
	const stamp = tryParse(`{${end.slice(end.lastIndexOf(`"${STAMP}":{`))}`);
	const { brief } = asObject(asObject(stamp)[STAMP]);
	return typeof brief === 'string' ? { ...entry, raw: brief } : entry;
}

function* entriesIn(record: LocalRecord, state: State, range: EntryRange): Generator<Entry, void> {
	const from = Math.max(Number(range.from ?? 0), state.first);
	const before = Math.min(Number(range.before ?? Infinity), state.next);
	if (!range.positions) {
		yield* record.entries(from, before, range.end);
		return;
	}
	const wanted = [...new Set(range.positions.map(Number))].filter(
		(at) => at >= from && at < before,
	);
	wanted.sort((a, b) => (range.end === 'oldest' ? a - b : b - a));
	for (const position of wanted) yield* record.entries(position, position + 1, range.end);
}

/** When the content expires. An empty record has none: its expiry is only that of its tombstones. */
function deadlineOf(record: LocalRecord, now: number): number | undefined {
	const state = record.state();
	if (state?.expiresAt === undefined || isExpired(state, now)) return undefined;
	const holdsMoreThanMarks =
		state.next > state.first || hasDocument(record, (header) => !isExpired(header, now));
	return holdsMoreThanMarks ? state.expiresAt : undefined;
}

export function readSnapshot(record: LocalRecord, query: ReadRequest, now: number): Snapshot {
	const state = liveState(record, now);
	const { generation = '', revision = '' } = state ?? {};
	const snapshot: Snapshot = {
		entries: [],
		more: false,
		documents: new Map(),
		generation,
		revision,
		now,
		expiresAt: deadlineOf(record, now),
	};
	if (!state) return snapshot;
	for (const name of query.documents ?? []) {
		const document = liveDocument(record, name, now);
		if (document) snapshot.documents.set(name, document);
	}
	const range = query.entries;
	if (!range || range.limit < 1) return snapshot;
	let bytes = 0;
	for (const stored of entriesIn(record, state, range)) {
		const entry = range.brief ? briefOf(stored) : stored;
		snapshot.entries.push(entry);
		bytes += Buffer.byteLength(entry.raw);
		snapshot.more = reachesLimit(range, snapshot.entries.length, bytes);
		if (snapshot.more) break;
	}
	if (range.end === 'newest') snapshot.entries.reverse();
	return snapshot;
}

const ANY_ENTRY = { end: 'newest', limit: 1, maxBytes: 1, brief: true } as const;

export async function lookAlikeAmong(
	storedKeys: Iterable<string>,
	key: string,
	{ except = [] }: NamespaceGuesses,
	sessionAt: (storedKey: string) => Session,
): Promise<LookAlike | undefined> {
	for (const storedKey of storedKeys) {
		const namespace = storedKey.startsWith(key) ? namespaceOf(storedKey, key) : undefined;
		if (namespace === undefined || except.includes(namespace)) continue;
		const { entries } = await sessionAt(storedKey).read({ entries: ANY_ENTRY });
		if (entries.length > 0) return { namespace };
	}
	return undefined;
}
