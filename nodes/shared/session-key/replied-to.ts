// An agent's output has none of the fields that the keys are made of. So a reply gate gets the address
// that this memory had for the agent, or else for the first gate, that its item came through.
import { asObject } from '../../../core/util/json';
import { holdsConversation, isGate, isReplyGate } from '../host/caller';
import { callerOf, executionState, isTool, type NodeContext, runIndexOf } from '../host/internals';
import { ancestorsOf } from '../host/lineage';
import { leadsToReplyGate } from '../host/wiring';
import type { Address } from './address';

function noted(ctx: NodeContext) {
	const state = executionState(ctx);
	return (state.addresses = asObject(state.addresses)) as Record<string, Address | undefined>;
}

/** An agent has one address for all its items. */
function nameOf(node: string, runIndex: number, itemIndex?: number): string {
	return JSON.stringify([node, runIndex, itemIndex]);
}

export function noteAddress(ctx: NodeContext, itemIndex: number, address: Address): void {
	const caller = callerOf(ctx);
	const isOnTheWay = isGate(caller) || (holdsConversation(caller) && !isTool(ctx, caller));
	if (!isOnTheWay || !leadsToReplyGate(ctx, caller.name)) return;
	noted(ctx)[nameOf(caller.name, runIndexOf(ctx), isGate(caller) ? itemIndex : undefined)] =
		address;
}

/** Undefined for any other caller, and for an item that cannot be followed back. */
export function addressRepliedTo(ctx: NodeContext, itemIndex: number): Address | undefined {
	if (!isReplyGate(callerOf(ctx))) return undefined;
	const addresses = noted(ctx);
	for (const { node, runIndex, itemIndex: input } of ancestorsOf(ctx, itemIndex)) {
		const address = addresses[nameOf(node, runIndex, input)] ?? addresses[nameOf(node, runIndex)];
		if (address) return address;
	}
	return undefined;
}
