// The second gate: whether a reply may still be sent, now that the model has finished.
import { withdrawReply } from '../../conversation/edit';
import { noteEnded, WAITING_RUNS } from '../../conversation/waiting-runs';
import { commitOf, CONFLICT, untilCommitted } from '../../storage/documents';
import type { Page } from '../../storage/paging';
import type { Scope } from '../../scope/scope';
import { commitGate, takeUnanswered } from './commit';
import { noteOutgoing, OUTGOING, readRecent, sentAmong } from './outgoing';
import { PAUSE, pausedUntil, pauseIn } from '../hand-off/pause';
import { updatePausedLists } from '../hand-off/paused-lists';
import { GATE, gateChanges, gateIn, type GateState } from './state';
import type { Ticket } from './ticket';
import { wake } from './wake';
import { lettersOf } from './wording';

/** So a customer who never stops typing gets every third answer at least. */
const MAX_SUPERSEDED_IN_A_ROW = 2;

export interface Reply {
	/** Its parts, where the workflow has split it. */
	texts: string[];
	/** The bursts that it answers. */
	tickets: Ticket[];
	sendsSuperseded?: boolean;
	/** The customer has seen it already, so it stays in the history. */
	wasStreamed?: boolean;
	/** Replies that this execution stored before then have been sent. */
	since?: number;
}

export type Verdict =
	| { exit: 'ready' }
	| { exit: 'paused'; until?: number }
	| { exit: 'skipped'; reason: 'superseded' };

function hasWrittenAgain({ burst, leases, releasedAt = 0 }: GateState, ticket: Ticket): boolean {
	const isHeld = leases.some(({ token }) => token === ticket.token);
	const isAnswered = (user?: string) => ticket.messages.some((said) => said.user === user);
	return (
		burst.some(({ user }) => isAnswered(user)) || (!isHeld && releasedAt > (ticket.at ?? Infinity))
	);
}

function verdictOn({ execution }: Scope, page: Page, { tickets, sendsSuperseded }: Reply): Verdict {
	const [state, pause] = [gateIn(page), pauseIn(page)];
	const isTakenOver = state.leases.some(
		(lease) => lease.isTakenOver && tickets.some(({ token }) => token === lease.token),
	);
	const isOwnPause = execution !== undefined && pause?.execution === execution;
	if (isTakenOver || (pause && !isOwnPause)) return { exit: 'paused', until: pausedUntil(page) };
	// After the agent's own hand-off, no later run would answer in this one's place.
	const mustGo =
		isOwnPause || sendsSuperseded || (state.superseded ?? 0) >= MAX_SUPERSEDED_IN_A_ROW;
	return !mustGo && tickets.some((ticket) => hasWrittenAgain(state, ticket))
		? { exit: 'skipped', reason: 'superseded' }
		: { exit: 'ready' };
}

/** Decides, takes a reply that is held back out of the history, and only then lets the next burst through. */
export async function passReply(scope: Scope, reply: Reply): Promise<Verdict> {
	const { texts, tickets, wasStreamed, since = 0 } = reply;
	const read = () => readRecent(scope, [GATE, PAUSE, OUTGOING, WAITING_RUNS]);
	let held: Verdict | undefined;
	const verdict = await untilCommitted(async () => {
		let page = await read();
		const decided = held ?? verdictOn(scope, page, reply);
		if (!held && decided.exit !== 'ready') {
			held = decided;
			if (!wasStreamed && (await withdrawReply(scope, since))) page = await read();
		}
		const state = gateIn(page);
		const leases = state.leases.filter((lease) =>
			tickets.some(({ token }) => token === lease.token),
		);
		const unanswered = await takeUnanswered(scope, state, held ? leases : []);
		state.leases = state.leases.filter((lease) => !leases.includes(lease));
		state.superseded = decided.exit === 'skipped' ? (state.superseded ?? 0) + 1 : undefined;
		const stored = lettersOf(sentAmong(page.entries).at(-1)?.text ?? '');
		const isStored = (text: string) =>
			tickets.some(({ isAnswered }) => isAnswered) && lettersOf(text) === stored;
		const changes = commitOf(
			tickets.length > 0 ? gateChanges({ ...page, entries: [] }, state, PAUSE) : undefined,
			tickets[0] && noteEnded(page, tickets[0].token),
			noteOutgoing(page, 'given', held ? [] : texts.filter((text) => !isStored(text))),
		);
		return !changes.put || (await commitGate(scope, unanswered, changes)) ? decided : CONFLICT;
	});
	wake(scope);
	if (verdict.exit === 'paused') await updatePausedLists(scope);
	return verdict;
}

/** Notes words that a gate gives the workflow to send, so that their echo is known. */
export async function noteGiven(scope: Scope, text: string): Promise<void> {
	await untilCommitted(async () => {
		const changes = noteOutgoing(await scope.session.read({ documents: [OUTGOING] }), 'given', [
			text,
		]);
		return (await commitGate(scope, [], commitOf(changes))) || CONFLICT;
	});
}
