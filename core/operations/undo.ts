import { deleteLastTurns } from '../conversation/edit';
import { Facts } from '../features/facts/document';
import type { Scope } from '../scope/scope';

/** Takes back the bot's last turns, and gives how much was deleted with them. */
export async function undoTurns(scope: Scope, count: number) {
	const { turns, messages, removed } = await deleteLastTurns(scope, count);
	return { turns, messages, facts: removed.of(Facts) };
}
