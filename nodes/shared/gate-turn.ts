// Carries a burst's lease from the Message Gate to the agent and the reply gate, within one execution.
import type { Run } from '../../core/agent/run';
import {
	beginAnswer,
	endLease,
	joinLeasesOf,
	RENEW_MS,
	renewLease,
} from '../../core/features/gate/lease';
import type { Ticket } from '../../core/features/gate/ticket';
import type { Scope } from '../../core/scope/scope';
import type { Session } from '../../core/storage/contract';
import { keyDigest } from '../../core/storage/keys';
import { messageOf } from '../../core/util/errors';
import { asArray } from '../../core/util/json';
import { holdsConversation } from './host/caller';
import {
	callerOf,
	executionState,
	isTool,
	type NodeContext,
	onExecutionEnd,
} from './host/internals';
import { parentExecutionOf } from './host/parent-execution';
import { leadsToReplyGate } from './host/wiring';

/** An execution that hangs must not silence its user for good. */
const LONGEST_TURN_MS = 15 * 60_000;

interface Held {
	session: string;
	ticket: Ticket;
}

/** What this process does for a ticket. After a wait, the execution goes on with a new one. */
interface Keeper {
	renewal?: NodeJS.Timeout;
	hasBegun?: boolean;
	hasEnded?: boolean;
}

const keepers = new WeakMap<Ticket, Keeper>();

/**
 * The running executions that hold a burst, each with its conversation. A sub-workflow runs in its
 * caller's process, so it can tell from this, without asking the store, that it is behind a gate.
 */
const holders = new Set<string>();

function heldIn(ctx: NodeContext): Held[] {
	return asArray(executionState(ctx, 'flow').sessionMemoryTickets) as Held[];
}

function setHeld(ctx: NodeContext, held: Held[]): void {
	executionState(ctx, 'flow').sessionMemoryTickets = held;
}

function nameOf(session: Session): string {
	return keyDigest(session.id).toString('base64url');
}

function holderOf(execution: string, session: Session): string {
	return `${execution} ${nameOf(session)}`;
}

function stopRenewing(keeper: Keeper): void {
	clearInterval(keeper.renewal);
	keeper.renewal = undefined;
}

function keepRenewing(keeper: Keeper, scope: Scope, ticket: Ticket): void {
	const start = performance.now();
	keeper.renewal ??= setInterval(() => {
		if (performance.now() - start > LONGEST_TURN_MS) clearInterval(keeper.renewal);
		// A lease outlasts three renewals, so one may fail.
		else renewLease(scope, ticket).catch(() => {});
	}, RENEW_MS).unref();
}

function keeperOf(ctx: NodeContext, scope: Scope, ticket: Ticket): Keeper {
	const known = keepers.get(ticket);
	if (known) return known;
	const keeper: Keeper = {};
	keepers.set(ticket, keeper);
	const holder = holderOf(ctx.getExecutionId(), scope.session);
	holders.add(holder);
	ctx.onExecutionCancellation(() => stopRenewing(keeper));
	onExecutionEnd(ctx, async (how) => {
		holders.delete(holder);
		stopRenewing(keeper);
		if (keeper.hasEnded) return;
		// Nobody is left to tell, and the lease lapses by itself.
		await endLease(scope, ticket, how).catch(() => {});
	});
	return keeper;
}

/** For the gate: keeps the ticket for an agent later in this execution, however long the way there is. */
export function holdTurn(ctx: NodeContext, scope: Scope, ticket: Ticket): void {
	setHeld(ctx, [...heldIn(ctx), { session: nameOf(scope.session), ticket }]);
	keepRenewing(keeperOf(ctx, scope, ticket), scope, ticket);
}

/** The bursts of a conversation that this execution holds. */
export function ticketsHeld(ctx: NodeContext, session: Session): Ticket[] {
	return heldIn(ctx).flatMap((held) => (held.session === nameOf(session) ? held.ticket : []));
}

/** For tickets whose leases have ended, or are about to. */
export function letGo(ctx: NodeContext, scope: Scope, tickets: Ticket[]): void {
	setHeld(
		ctx,
		heldIn(ctx).filter(({ ticket }) => !tickets.includes(ticket)),
	);
	for (const ticket of tickets) {
		const keeper = keeperOf(ctx, scope, ticket);
		stopRenewing(keeper);
		keeper.hasEnded = true;
	}
}

/** The bursts of a conversation that the calling agent is to answer. */
export function burstsFor(ctx: NodeContext, session: Session): Ticket[] {
	const caller = callerOf(ctx);
	if (!holdsConversation(caller) || isTool(ctx, caller)) return [];
	return ticketsHeld(ctx, session).filter(({ isAnswered }) => !isAnswered);
}

/**
 * For each round of an agent: holds later messages back until its turn is stored or has passed the reply
 * gate, and gives what to call after the memory has closed. Without a gate before it, this does nothing.
 */
export async function takeUpTurn(
	ctx: NodeContext,
	scope: Scope,
	run: Run,
	readOnly: boolean,
): Promise<() => Promise<void>> {
	const parent = parentExecutionOf(ctx);
	if (parent && holders.has(holderOf(parent, scope.session))) await joinLeasesOf(scope, parent);
	const own = burstsFor(ctx, scope.session);
	for (const ticket of own) {
		const keeper = keeperOf(ctx, scope, ticket);
		if (!readOnly && !keeper.hasBegun) {
			// The agent need not wait for this. Its turn is stored only after it.
			beginAnswer(scope, ticket).catch((error: unknown) =>
				scope.observer.warn(
					`The Message Gate was not told that this turn began: ${messageOf(error)}`,
				),
			);
			keeper.hasBegun = true;
		}
		keepRenewing(keeper, scope, ticket);
	}
	return async () => {
		// A router leaves the turn to the agent after it.
		if (own.length === 0 || run.continues() || readOnly) return;
		const goesOn = leadsToReplyGate(ctx, callerOf(ctx).name);
		const ended = own.filter(({ isAnswered }) => !(isAnswered && goesOn));
		letGo(ctx, scope, ended);
		for (const ticket of ended) {
			await endLease(scope, ticket).catch((error: unknown) =>
				scope.observer.warn(
					`The Message Gate was not told that this turn ended: ${messageOf(error)}`,
				),
			);
		}
	};
}
