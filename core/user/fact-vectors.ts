// The stored vector of a fact's text. The commit that removes or rewords a fact removes it too.
import { GOES, STAYS, type UserKind } from '../lifecycle/registry';

const PREFIX = 'fact-vector:';

export function vectorDocumentOf({ id }: { id: string }): string {
	return PREFIX + id;
}

const WITH_ITS_FACT = { fate: 'part goes' } as const;

export const FACT_VECTORS: UserKind = {
	name: 'Vectors of facts',
	home: 'user',
	holds: 'one user',
	documents: [],
	prefix: PREFIX,
	on: {
		trimmed: STAYS,
		expired: STAYS,
		edited: WITH_ITS_FACT,
		overridden: WITH_ITS_FACT,
		deleted: WITH_ITS_FACT,
		forgotten: WITH_ITS_FACT,
		userErased: GOES,
		conversationLinked: STAYS,
		userMerged: GOES,
	},
	exported: null,
};
