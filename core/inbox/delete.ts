import { eraseConversation } from '../conversation/erase';
import { applyToKeys, Counts } from '../lifecycle/apply';
import type { Scope, VariablesPlace } from '../scope';
import { FACTS_KIND } from '../user/facts';
import { VARIABLES_KIND } from '../variables/lifecycle';

export interface Erased {
	conversations: number;
	messages: number;
	facts: number;
	variables: number;
}

/** What an erasure reports, given the messages that went from each conversation. */
export function erasedOf(messageCounts: number[], removed: Counts): Erased {
	return {
		conversations: messageCounts.filter((count) => count > 0).length,
		messages: messageCounts.reduce((sum, count) => sum + count, 0),
		facts: removed.of(FACTS_KIND),
		variables: removed.of(VARIABLES_KIND),
	};
}

/** Deletes one conversation with its variables, and says how much went. */
export async function deleteConversation(
	scope: Scope,
	variables?: VariablesPlace,
): Promise<Erased> {
	const removed = new Counts();
	await applyToKeys({ ...scope, variables }, 'deleted', [scope.key], removed);
	return erasedOf([await eraseConversation(scope, removed)], removed);
}
