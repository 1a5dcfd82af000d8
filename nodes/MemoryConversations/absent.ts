// A take-over under a wrong key still takes effect, because a business may write first. So the output and a
// warning say that the conversation did not exist, and the mistake does not pass unnoticed.
import { type NearMatch, nearMatchOf } from '../../core/operations/near-match';
import { presenceOf } from '../../core/operations/presence';
import type { Scope } from '../../core/scope/scope';
import type { OperationName } from './operation-property';
import type { Request } from './request';

/** The namespaces that the memory nodes' default names produce behind a Chat Trigger. */
const LIKELY_NAMESPACES = ['Postgres', 'Redis', 'Postgres_Chat', 'Redis_Chat'].flatMap((store) => [
	`${store}_Memory`,
	`${store}_Memory1`,
]);

const NO_GATE =
	'No Message Gate has seen this conversation, and only a gate keeps the bot quiet. Put one before the agent, with the same memory node.';

const quoted = (text: string) => `"${text.slice(0, 200)}"`;
const describeNamespace = (namespace: string) =>
	namespace ? `in the namespace ${quoted(namespace)}` : 'without a namespace';

function adviceOn(match: NearMatch | undefined, { key }: Scope): string {
	if (!match)
		return "Unless you are writing first, check the Session Key and the memory node's Namespace.";
	if (match.key !== key) return `Did you mean the Session Key ${quoted(match.key)}?`;
	const step = match.namespace ? 'set Namespace to that' : 'add Namespace and leave it empty';
	return `That key has one ${describeNamespace(match.namespace)}. If you meant it, ${step} on this node's memory.`;
}

/**
 * Runs an operation. For Pause, and for Append of a colleague's message, the output also says whether the
 * conversation existed.
 */
export async function runReportingExistence(
	name: OperationName,
	request: Request,
	operate: (request: Request) => Promise<object>,
): Promise<object> {
	const isTakeOver =
		name === 'pause' || (name === 'append' && request.value('role') === 'operator');
	if (!isTakeOver) return await operate(request);
	const { scope } = request;
	const { existed, seenByGate } = await presenceOf(scope.session);
	const output = await operate(request);
	const pauses = 'pausedUntil' in output;
	const withExistence = { ...output, existed, ...(pauses && { seenByGate }) };
	if (existed) {
		if (pauses && !seenByGate) scope.observer.warn(NO_GATE);
		return withExistence;
	}
	// The operation has already taken effect, so a failed search for advice must not fail it.
	const nearMatch = await nearMatchOf(scope, LIKELY_NAMESPACES).catch(() => undefined);
	scope.observer.warn(
		`No customer has a conversation under the key ${quoted(scope.key)} ${describeNamespace(scope.namespace)}, so this went to a new one. ${adviceOn(nearMatch, scope)}`,
	);
	return { ...withExistence, nearMatch: nearMatch ?? null };
}
