// An operation under a wrong key still takes effect, because a business may write first. So the output and a
// warning say that the conversation or user did not exist, and the mistake does not pass unnoticed.
import { type NearMatch, nearMatchOf, nearUserOf } from '../../core/operations/near-match';
import { presenceOf, userExists } from '../../core/operations/presence';
import type { Scope } from '../../core/scope/scope';
import type { User } from '../../core/scope/user';
import type { OperationName } from './operation-property';
import type { Request } from './request';

/** The namespaces that the memory nodes' default names produce behind a Chat Trigger. */
const LIKELY_NAMESPACES = ['Postgres', 'Redis', 'Postgres_Chat', 'Redis_Chat'].flatMap((store) => [
	`${store}_Memory`,
	`${store}_Memory1`,
]);

const NO_GATE =
	'No Message Gate has seen this conversation, and only a gate keeps the bot quiet. Put one before the agent, with the same memory node.';

/**
 * What an operation does under a key that names nothing. One that 'starts' is often meant for a new key, so it
 * warns only of another spelling. What 'reads' may be passed on to a customer, so its output names no other key.
 */
type Effect = 'starts' | 'writes' | 'changes' | 'reads';

interface Subjects {
	conversation?: Effect;
	user?: Effect;
}

const SUBJECTS: Record<OperationName, Subjects | ((request: Request) => Subjects)> = {
	exportAll: {},
	list: {},
	prune: {},
	takeIdle: {},
	append: (request) => ({ conversation: request.value('role') === 'user' ? 'starts' : 'writes' }),
	delete: { conversation: 'changes' },
	get: { conversation: 'reads' },
	import: (request) => (request.exportsToImport() ? {} : { conversation: 'starts' }),
	linkConversation: { conversation: 'changes', user: 'starts' },
	pause: { conversation: 'writes' },
	repairAuthors: { conversation: 'changes' },
	replaceReply: { conversation: 'changes' },
	resume: { conversation: 'changes' },
	search(request) {
		const within = request.value('within');
		if (within === 'all') return {};
		return within === 'user' ? { user: 'reads' } : { conversation: 'reads' };
	},
	setDetails: { conversation: 'writes' },
	setSummary: { conversation: 'writes' },
	undo: { conversation: 'changes' },
	deleteFact: { user: 'changes' },
	eraseUser: { user: 'changes' },
	exportUser: { user: 'reads' },
	getUser: { user: 'reads' },
	mergeUser: { user: 'starts' },
	setFact: { user: 'writes' },
};

const quoted = (text: string) => `"${text.slice(0, 200)}"`;
const describeNamespace = (namespace: string) =>
	namespace ? `in the namespace ${quoted(namespace)}` : 'without a namespace';

/** A key that named nothing. */
interface Absence {
	label: 'Session Key' | 'User Key' | 'From User Key';
	key: string;
	effect: Effect;
}

function adviceOn(match: NearMatch | undefined, { label, key, effect }: Absence): string {
	if (!match) {
		const start = effect === 'writes' ? 'Unless you are writing first, check' : 'Check';
		return `${start} the ${label} and the memory node's option Keep Bots Apart (Namespace).`;
	}
	if (match.key !== key) return `Did you mean the ${label} ${quoted(match.key)}?`;
	const step = match.namespace ? 'set it to that' : 'leave it empty';
	return `That key has one ${describeNamespace(match.namespace)}. If you meant it, add the option Keep Bots Apart (Namespace) to this node's memory, and ${step}.`;
}

function warnOf(scope: Scope, absence: Absence, match: NearMatch | undefined): void {
	const { label, key, effect } = absence;
	if (effect === 'starts' && !match) return;
	const subject =
		label === 'Session Key'
			? 'No customer has a conversation under the key'
			: 'There is no user under the key';
	const result = effect === 'writes' || effect === 'starts' ? ', so this went to a new one' : '';
	scope.observer.warn(
		`${subject} ${quoted(key)} ${describeNamespace(scope.namespace)}${result}. ${adviceOn(match, absence)}`,
	);
}

/** A failed search for advice must not fail an operation that has already taken effect. */
function findNearMatch(scope: Scope, { label, key, effect }: Absence) {
	const tolerance = { typos: effect !== 'starts' };
	const search =
		label === 'Session Key'
			? nearMatchOf(scope, LIKELY_NAMESPACES, tolerance)
			: nearUserOf(scope, key, LIKELY_NAMESPACES, tolerance);
	return search.catch(() => undefined);
}

/** Warns, and gives the output's field for the near match. */
async function report(scope: Scope, absence: Absence) {
	const match = await findNearMatch(scope, absence);
	warnOf(scope, absence, match);
	return absence.effect === 'reads' ? {} : { nearMatch: match ?? null };
}

/** An unknown From User Key is still merged, because a customer may sign in before their first chat. */
export async function checkFromUser(scope: Scope, from: User, into: User) {
	if (await userExists(scope, from)) return { fromExisted: true };
	const absence = { label: 'From User Key', key: from.key ?? from.id, effect: 'changes' } as const;
	const found = await findNearMatch(scope, absence);
	// Another spelling of the User Key itself is just what a merge is for.
	const match = found?.key === into.key ? undefined : found;
	warnOf(scope, absence, match);
	return { fromExisted: false, fromNearMatch: match ?? null };
}

/** Runs an operation, and adds to its output whether its conversation or user existed. */
export async function runReportingExistence(
	name: OperationName,
	request: Request,
	operate: (request: Request) => Promise<object>,
): Promise<object> {
	const { scope } = request;
	const declared = SUBJECTS[name];
	const subjects = typeof declared === 'function' ? declared(request) : declared;
	const presence = subjects.conversation && (await presenceOf(scope.session));
	const userKey = subjects.user && (request.user.key ?? request.user.id);
	const wasUserKnown = subjects.user && (await userExists(scope, request.user));
	const output = await operate(request);

	const fields: Record<string, unknown> = {};
	if (subjects.user && userKey !== undefined) {
		// An erasure or an export also finds variables, and on Redis what an eviction had hidden.
		const existed = wasUserKnown || (subjects.user !== 'starts' && hasFoundData(output));
		fields[presence ? 'userExisted' : 'existed'] = existed;
		const absence = { label: 'User Key', key: userKey, effect: subjects.user } as const;
		const advice = existed ? {} : await report(scope, absence);
		if (!presence) Object.assign(fields, advice);
	}
	if (subjects.conversation && presence) {
		const { existed, seenByGate } = presence;
		const pauses = subjects.conversation === 'writes' && 'pausedUntil' in output;
		Object.assign(fields, { existed }, pauses && { seenByGate });
		if (existed && pauses && !seenByGate) scope.observer.warn(NO_GATE);
		const absence = {
			label: 'Session Key',
			key: scope.key,
			effect: subjects.conversation,
		} as const;
		if (!existed) Object.assign(fields, await report(scope, absence));
	}
	// Search gives an item for each message, so it only warns.
	return Array.isArray(output) ? output : { ...output, ...fields };
}

function hasFoundData({
	conversations,
	variables,
}: {
	conversations?: unknown;
	variables?: unknown;
}) {
	return [conversations, variables].some((found) =>
		Array.isArray(found) ? found.length > 0 : !!found,
	);
}
