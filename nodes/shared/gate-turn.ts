// Carries a burst's lease from the Message Gate to the agent and the reply gate, within one execution.
import type { Run } from '../../core/agent/run';
import {
	beginAnswer,
	endLease,
	joinLeasesOf,
	recordFailedSend,
	RENEW_MS,
	renewLease,
} from '../../core/features/gate/lease';
import type { Ticket } from '../../core/features/gate/ticket';
import type { Scope } from '../../core/scope/scope';
import type { Session } from '../../core/storage/contract';
import { keyDigest } from '../../core/storage/keys';
import { messageOf } from '../../core/util/errors';
import { asArray } from '../../core/util/json';
import { checkPromptsHaveBursts } from './burst-prompt';
import { storeAtEnd } from './execution-end';
import { talksWithUser } from './host/caller';
import {
	callerOf,
	executionState,
	isAfterTools,
	isTool,
	type NodeContext,
	runIndexOf,
	runningNode,
} from './host/internals';
import { type Origin, originsAt } from './host/item-origins';
import { parentExecutionOf } from './host/parent-execution';
import { failureCheckFor } from './host/unfinished';
import { leadsToReplyGate } from './host/wiring';

/**
 * A lease is renewed for at most this long, so that a hung execution does not block its conversation forever.
 */
const LONGEST_TURN_MS = 15 * 60_000;

interface Held {
	session: string;
	ticket: Ticket;
	/** The execution that last had it. A Retry is another one, with a copy of this one's state. */
	execution?: string;
	/** Its agent has failed. It is kept only for a Retry. */
	isGivenUp?: boolean;
	/** The gate, and the item on its Ready output that has the burst. */
	readyItem?: Origin & { gate: string };
}

/**
 * This process's state for one ticket's lease. An execution that resumes after a wait starts with a new one.
 */
interface LeaseState {
	renewal?: NodeJS.Timeout;
	hasBegun?: boolean;
	hasEnded?: boolean;
	/** From then on, the reply gate looks after a failure. */
	hasPassedReplyGate?: boolean;
	/** Whether the execution's failure may have kept the agent's reply from going out. */
	mayBeUnsent?: () => boolean;
}

const leaseStates = new WeakMap<Ticket, LeaseState>();

/**
 * The running executions that hold a lease, each with its conversation. A sub-workflow runs in its caller's
 * process, so it can tell from this set that it is behind a gate, without asking the store.
 */
const holders = new Set<string>();

/** A Retry answers the bursts again that the failed execution left without a reply. */
function adopt(held: Held, execution: string): void {
	if (held.execution !== undefined && held.execution !== execution) {
		held.isGivenUp = false;
		held.ticket.retryOf = [...(held.ticket.retryOf ?? []), held.execution];
		if (held.ticket.wasInterrupted) held.ticket.isAnswered = undefined;
	}
	held.execution = execution;
}

function heldIn(ctx: NodeContext): Held[] {
	const all = asArray(executionState(ctx, 'flow').sessionMemoryTickets) as Held[];
	for (const held of all) adopt(held, ctx.getExecutionId());
	return all;
}

function setHeld(ctx: NodeContext, held: Held[]): void {
	executionState(ctx, 'flow').sessionMemoryTickets = held;
}

function conversationDigest(session: Session): string {
	return keyDigest(session.id).toString('base64url');
}

function holderOf(execution: string, session: Session): string {
	return `${execution} ${conversationDigest(session)}`;
}

function stopRenewing(lease: LeaseState): void {
	clearInterval(lease.renewal);
	lease.renewal = undefined;
}

function keepRenewing(lease: LeaseState, scope: Scope, ticket: Ticket): void {
	const start = performance.now();
	lease.renewal ??= setInterval(() => {
		if (performance.now() - start > LONGEST_TURN_MS) clearInterval(lease.renewal);
		// A lease lasts for three renewal periods, so one failed renewal does no harm.
		else renewLease(scope, ticket).catch(() => {});
	}, RENEW_MS).unref();
}

function trackLease(ctx: NodeContext, scope: Scope, ticket: Ticket): LeaseState {
	const known = leaseStates.get(ticket);
	if (known) return known;
	const lease: LeaseState = {};
	leaseStates.set(ticket, lease);
	const holder = holderOf(ctx.getExecutionId(), scope.session);
	holders.add(holder);
	ctx.onExecutionCancellation(() => stopRenewing(lease));
	storeAtEnd(ctx, async (how) => {
		holders.delete(holder);
		stopRenewing(lease);
		// The reply is marked first, because ending the lease lets the next turn load it.
		const hasReply = ticket.isAnswered && !lease.hasPassedReplyGate;
		if (how === 'failed' && hasReply && (lease.mayBeUnsent?.() ?? true))
			await recordFailedSend(scope, [ticket]);
		if (!lease.hasEnded) await endLease(scope, ticket, how);
	});
	return lease;
}

/** Keeps a ticket in the execution for a later agent, and renews its lease until then. */
export function holdTicket(ctx: NodeContext, scope: Scope, ticket: Ticket): void {
	const held = {
		session: conversationDigest(scope.session),
		ticket,
		execution: ctx.getExecutionId(),
	};
	setHeld(ctx, [...heldIn(ctx), held]);
	keepRenewing(trackLease(ctx, scope, ticket), scope, ticket);
}

/** Notes which of the running gate's Ready items has a ticket's burst. */
export function noteReadyItem(ctx: NodeContext, ticket: Ticket, index: number): void {
	const held = heldIn(ctx).find((each) => each.ticket === ticket);
	if (held) held.readyItem = { gate: runningNode(ctx).node.name, runIndex: runIndexOf(ctx), index };
}

/** The tickets that this execution holds for a conversation's bursts. */
export function ticketsHeld(ctx: NodeContext, session: Session): Ticket[] {
	return heldIn(ctx).flatMap((held) =>
		held.session === conversationDigest(session) && !held.isGivenUp ? held.ticket : [],
	);
}

function stopHolding(ctx: NodeContext, scope: Scope, ticket: Ticket): LeaseState {
	const lease = trackLease(ctx, scope, ticket);
	stopRenewing(lease);
	lease.hasEnded = true;
	return lease;
}

function dropTickets(ctx: NodeContext, tickets: Ticket[]): void {
	setHeld(
		ctx,
		heldIn(ctx).filter(({ ticket }) => !tickets.includes(ticket)),
	);
}

/** For the reply gate, which has ended these leases in the store. */
export function releaseTickets(ctx: NodeContext, scope: Scope, tickets: Ticket[]): void {
	dropTickets(ctx, tickets);
	for (const ticket of tickets) stopHolding(ctx, scope, ticket).hasPassedReplyGate = true;
}

/** Ends a lease when its agent has finished, and no reply gate will. */
async function endTurn(ctx: NodeContext, scope: Scope, ticket: Ticket): Promise<void> {
	const lease = stopHolding(ctx, scope, ticket);
	if (ticket.isAnswered && !ticket.wasInterrupted) dropTickets(ctx, [ticket]);
	for (const held of heldIn(ctx)) if (held.ticket === ticket) held.isGivenUp = true;
	await endLease(scope, ticket).catch((error: unknown) => {
		lease.hasEnded = false;
		scope.observer.warn(`The Message Gate was not told that this turn ended: ${messageOf(error)}`);
	});
}

/** The running agent's input items that were made of a burst. Undefined if they cannot be followed back. */
function inputItemsWith(ctx: NodeContext, ticket: Ticket): number[] | undefined {
	const ready = heldIn(ctx).find((held) => held.ticket === ticket)?.readyItem;
	if (!ready) return undefined;
	const { data, source } = runningNode(ctx);
	const items: number[] = [];
	for (const index of (data.main?.[0] ?? []).keys()) {
		const origins = originsAt(ctx, ready.gate, [{ source: source?.main?.[0], index }]);
		if (!origins) return undefined;
		const isReady = (origin: Origin) =>
			origin.runIndex === ready.runIndex && origin.index === ready.index;
		if (origins.some(isReady)) items.push(index);
	}
	return items;
}

/**
 * The bursts of a conversation that the calling agent is to answer. Of several, some may still be on their way,
 * as in Loop Over Items.
 */
export function burstsFor(ctx: NodeContext, session: Session): Ticket[] {
	const caller = callerOf(ctx);
	if (!talksWithUser(caller) || isTool(ctx, caller)) return [];
	const open = ticketsHeld(ctx, session).filter(
		({ isAnswered, isErased }) => !isAnswered && !isErased,
	);
	if (!isAfterTools(runningNode(ctx))) {
		const found = open.length > 1 ? open.map((ticket) => inputItemsWith(ctx, ticket)) : [];
		const isTraced = found.every(Boolean) && found.some((items) => items?.length);
		for (const [n, ticket] of open.entries()) ticket.items = isTraced ? found[n] : undefined;
	}
	return open.filter(({ items }) => items?.length !== 0);
}

/**
 * Called in each round of an agent. Renews the leases, which hold later messages back until the turn is
 * stored or has passed the reply gate. Returns the function to call after the memory has closed. Without a
 * gate before the agent, it does nothing.
 */
export async function beginAgentRound(
	ctx: NodeContext,
	scope: Scope,
	run: Run,
	readOnly: boolean,
): Promise<() => Promise<void>> {
	const parent = parentExecutionOf(ctx);
	if (parent && holders.has(holderOf(parent, scope.session))) await joinLeasesOf(scope, parent);
	const own = burstsFor(ctx, scope.session);
	if (!run.isResumed && !readOnly) checkPromptsHaveBursts(ctx, scope, own);
	for (const ticket of own) {
		const lease = trackLease(ctx, scope, ticket);
		if (!readOnly && !lease.hasBegun) {
			// This is not awaited, so that the agent can start. The save waits for it.
			beginAnswer(scope, ticket).catch((error: unknown) =>
				scope.observer.warn(
					`The Message Gate was not told that this turn began: ${messageOf(error)}`,
				),
			);
			lease.hasBegun = true;
		}
		if (!readOnly) lease.mayBeUnsent = failureCheckFor(ctx);
		keepRenewing(lease, scope, ticket);
	}
	return async () => {
		// A read-only agent, such as a router, leaves the lease to the agent after it.
		if (own.length === 0 || run.continues() || readOnly) return;
		const hasReplyGate = leadsToReplyGate(ctx, callerOf(ctx).name);
		for (const ticket of own) {
			const isForReplyGate = hasReplyGate && (ticket.isAnswered ?? ticket.isErased);
			if (!isForReplyGate) await endTurn(ctx, scope, ticket);
		}
	};
}
