import { eraseConversation } from '../conversation/erase';
import { NO_TEXT, pagesOf } from '../conversation/log';
import type { Scope } from '../scope';
import { withNamespace } from '../stores/keys';
import type { VariableStore } from '../stores/variables';

/** Where the Memory Variables of a conversation or a user may be. */
export interface VariablesPlace {
	store: VariableStore;
	namespaces: string[];
}

export interface Erased {
	conversations: number;
	messages: number;
	facts: number;
	variables: number;
}

export async function eraseVariables(
	place: VariablesPlace | undefined,
	key: string,
	scopes: Array<'conversation' | 'user'>,
): Promise<number> {
	const owners = [...new Set(place?.namespaces)].flatMap((namespace) =>
		scopes.map((scope) => ({ scope, key: withNamespace(key, namespace) })),
	);
	return (await place?.store.erase(owners)) ?? 0;
}

async function countEntries({ session }: Scope): Promise<number> {
	let count = 0;
	for await (const page of pagesOf(session, 'oldest', NO_TEXT)) count += page.entries.length;
	return count;
}

/** Deletes one conversation with its variables, and says how much went. */
export async function deleteConversation(scope: Scope, place?: VariablesPlace): Promise<Erased> {
	const variables = await eraseVariables(place, scope.key, ['conversation']);
	const messages = await countEntries(scope);
	const facts = await eraseConversation(scope);
	return { conversations: messages > 0 ? 1 : 0, messages, facts, variables };
}
