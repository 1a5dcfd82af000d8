import { randomUUID } from 'node:crypto';

import { hasCardNumber } from '../../features/facts/cards';
import { isSameFact } from '../../features/facts/changes';
import { Facts } from '../../features/facts/document';
import {
	asFactText,
	type Fact,
	MAX_FACT_CHARS,
	MAX_FACTS,
	newFactId,
	withSources,
} from '../../features/facts/fact';
import { KNOWLEDGE, knowledgeIn, storeKnowledge } from '../../features/facts/knowledge';
import type { Scope } from '../../scope/scope';
import { update } from '../../storage/update';
import type { Person } from './reach';
import { type TurnNotes, upgradeTurnNotes } from './turn-notes';

/** Stores a fact as the agent's own note, with the turn under way as its source. */
export async function remember(
	scope: Scope,
	person: Person,
	given: Pick<Fact, 'text' | 'core'>,
	notes: TurnNotes,
) {
	const text = asFactText(given.text);
	if (!text || text.length > MAX_FACT_CHARS)
		return `Nothing was stored. Give one sentence of up to ${MAX_FACT_CHARS} characters as "text".`;
	if (hasCardNumber(text)) return 'Nothing was stored, because card numbers are never kept.';
	const at = Math.round(scope.now());
	upgradeTurnNotes(notes);
	const saveId = (notes.saveId ??= randomUUID());
	const source = { conversation: scope.session.storedKey(), saveId, at, quote: '' };
	const { user, shelf } = person;
	const reading = { documents: KNOWLEDGE, loaded: shelf, unlessErasedSince: shelf.generation };
	const { outcome, result: isKept } = await update(user.shelf, reading, (tx) => {
		const { facts } = knowledgeIn(scope, tx.read);
		const known = facts.find((fact) => isSameFact(fact.text, text));
		if (known) {
			const wording = Math.max(...(known.basedOn ?? [0]));
			facts[facts.indexOf(known)] = withSources({ ...known, at, core: given.core ?? known.core }, [
				...known.sources,
				{ ...source, wording },
			]);
		} else {
			facts.push({
				id: newFactId(),
				text,
				core: given.core,
				at,
				workflow: scope.workflow,
				sources: [source],
				byAgent: true,
			});
		}
		storeKnowledge(tx, scope, { facts });
		tx.renewLifetime(scope.retention.userTtlSeconds);
		return tx.get(Facts).some((fact) => isSameFact(fact.text, text));
	});
	if (outcome === 'erased')
		return "Nothing was stored, because the user's data has just been erased.";
	if (!isKept)
		return `Nothing was stored, because the business has set ${MAX_FACTS} facts, which is the limit.`;
	return 'Stored. It is kept for later conversations with this user.';
}
