// Where all that a view shows came from, so that a copy of the view can go when its origins do.
import type { ViewOrigins } from './kept-histories';
import { SUMMARY_DOCUMENTS, summaryForModelIn } from '../features/summary/document';
import type { Origin } from '../lifecycle/events';
import { NO_TEXT, PAGE_BYTES, readEntries } from '../storage/paging';
import type { Scope } from '../scope/scope';
import type { Position } from '../storage/contract';
import { type Fact, FACTS, factsIn, originsOf } from '../features/facts/document';

/** An entry that the view shows. */
export interface Quoted extends Origin {
	position: Position;
	/** When its conversation expires. */
	expiresAt?: number;
}

export interface Shown {
	quoted: Quoted[];
	facts: Fact[];
	/** The position of the first entry that the summary in view does not cover. */
	summaryNext?: Position;
	/** When the conversation and the user's shelf expire. */
	deadlines: Array<number | undefined>;
}

const bare = ({ conversation, turn }: Origin): Origin => ({ conversation, turn });

/** One entry stands for each save. */
function bySave(quoted: Quoted[]): Quoted[] {
	const saves = quoted.map((each) => [JSON.stringify(bare(each)), each] as const);
	return [...new Map(saves.reverse()).values()];
}

export function originsOfView({ session }: Scope, shown: Shown): ViewOrigins {
	const { facts, summaryNext: next, deadlines } = shown;
	const quoted = bySave(shown.quoted);
	const all = [...deadlines, ...quoted.map(({ expiresAt }) => expiresAt)].flatMap((at) => at ?? []);
	return {
		turns: quoted.map(bare),
		facts: facts.map((fact) => ({ id: fact.id, origins: originsOf(fact).map(bare) })),
		summary:
			next === undefined ? undefined : { conversation: session.storedKey(), next: `${next}` },
		expiresAt: all.length > 0 ? Math.min(...all) : undefined,
	};
}

/** Whether all that a view showed is still stored, and not forgotten. */
export async function isStillStored({ store, session, user }: Scope, shown: Shown) {
	const quoted = bySave(shown.quoted);
	const keys = [...new Set([session.storedKey(), ...quoted.map((each) => each.conversation)])];
	const wanted = keys.map((key) => quoted.filter(({ conversation }) => conversation === key));
	const reads = await store.readMany(
		keys.map((storedKey, index) => {
			const positions = wanted[index]?.map(({ position }) => position) ?? [];
			const entries = { positions, limit: positions.length + 1, maxBytes: PAGE_BYTES * 8 };
			const query = { entries: { ...entries, end: 'oldest', brief: true } as const };
			return { storedKey, query: { ...query, documents: SUMMARY_DOCUMENTS } };
		}),
	);
	for (const [index, read] of reads.entries()) {
		const entries = (await readEntries(read.entries, NO_TEXT)).filter((each) => !each.forgotten);
		const found = new Set(entries.map(({ turn }) => turn));
		if (wanted[index]?.some(({ turn }) => !found.has(turn))) return false;
		if (index === 0 && shown.summaryNext !== undefined && !summaryForModelIn(read)) return false;
	}
	if (!user || shown.facts.length === 0) return true;
	const known = new Set(factsIn(await user.shelf.read({ documents: [FACTS] })).map(({ id }) => id));
	return shown.facts.every(({ id }) => known.has(id));
}
