import { randomUUID } from 'node:crypto';

import { hasCardNumber } from '../../features/facts/cards';
import { isSameFact } from '../../features/facts/changes';
import type { Scope } from '../../scope/scope';
import {
	asFactText,
	type Fact,
	MAX_FACT_CHARS,
	newFactId,
	withSources,
} from '../../features/facts/document';
import { changeKnowledge } from '../../features/facts/knowledge';
import type { Person } from './reach';
import type { TurnNotes } from './turn-notes';

/** Stores a fact as the agent's own note, with the turn under way as its source. */
export async function remember(scope: Scope, person: Person, given: string, notes: TurnNotes) {
	const text = asFactText(given);
	if (!text || text.length > MAX_FACT_CHARS)
		return `Nothing was stored. Give one sentence of up to ${MAX_FACT_CHARS} characters as "text".`;
	if (hasCardNumber(text)) return 'Nothing was stored, because card numbers are never kept.';
	const at = Math.round(scope.now());
	const turn = (notes.turn ??= randomUUID());
	const source = { conversation: scope.session.storedKey(), turn, at, quote: '' };
	const { user, shelf } = person;
	await changeKnowledge(
		scope,
		user,
		({ facts }) => {
			const known = facts.find((fact) => isSameFact(fact.text, text));
			const added: Fact = {
				id: newFactId(),
				text,
				at,
				workflow: scope.workflow,
				sources: [source],
				byAgent: true,
			};
			if (!known) return { facts: [...facts, added] };
			const wording = Math.max(...(known.restsOn ?? [0]));
			const confirmed = withSources({ ...known, at }, [...known.sources, { ...source, wording }]);
			return { facts: facts.map((fact) => (fact === known ? confirmed : fact)) };
		},
		{ read: shelf, generation: shelf.generation, ttlSeconds: scope.retention.userTtlSeconds },
	);
	return 'Stored. You will be shown it in all conversations with this user.';
}
