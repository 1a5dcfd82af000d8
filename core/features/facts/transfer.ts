// Facts and unread turns name the conversations and workflows that they are from, which differ between stores.
import type { Origin } from '../../lifecycle/events';
import type { References } from '../../lifecycle/kinds';
import type { FromWorkflow } from '../../users/workflows';
import type { Fact } from './fact';
import type { UnreadTurn } from './unread-turn';

function translateOrigin<Said extends Origin & FromWorkflow>(said: Said, to: References): Said {
	return {
		...said,
		conversation: to.conversation(said.conversation),
		workflow: to.workflow(said.workflow),
	};
}

export function translateFacts(facts: Fact[], to: References): Fact[] {
	return facts.map((fact) => ({
		...fact,
		workflow: to.workflow(fact.workflow),
		sources: fact.sources.map((source) => translateOrigin(source, to)),
		earlier: fact.earlier?.map((source) => translateOrigin(source, to)),
	}));
}

/** A turn's position only shortens the search for it, so it is dropped. */
export function translateUnread<State extends { turns: UnreadTurn[] }>(
	unread: State,
	to: References,
) {
	const turns = unread.turns.map((turn) => ({ ...translateOrigin(turn, to), near: undefined }));
	return { ...unread, turns };
}
