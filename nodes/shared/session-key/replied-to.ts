// An agent's output has none of the fields that the keys are made of. So a reply gate reuses the address that
// this memory had for the agent that its item came through, or else for the incoming gate.
import { asObject } from '../../../core/util/json';
import { ancestorsOf } from '../host/ancestors';
import { isGate, isReplyGate, talksWithUser } from '../host/caller';
import { callerOf, executionState, isTool, type NodeContext, runIndexOf } from '../host/internals';
import { leadsToReplyGate } from '../host/wiring';
import type { Address } from './address';

function recordedAddresses(ctx: NodeContext) {
	const state = executionState(ctx);
	return (state.addresses = asObject(state.addresses)) as Record<string, Address | undefined>;
}

/** An agent has one address for all its items. */
function nameOf(node: string, runIndex: number, itemIndex?: number): string {
	return JSON.stringify([node, runIndex, itemIndex]);
}

export function recordAddress(ctx: NodeContext, itemIndex: number, address: Address): void {
	const caller = callerOf(ctx);
	const isInMainFlow = isGate(caller) || (talksWithUser(caller) && !isTool(ctx, caller));
	// One WhatsApp item may hold several chats, so the reply gate asks the channel again.
	if (isGate(caller) && address.chat) return;
	if (!isInMainFlow || !leadsToReplyGate(ctx, caller.name)) return;
	recordedAddresses(ctx)[
		nameOf(caller.name, runIndexOf(ctx), isGate(caller) ? itemIndex : undefined)
	] = address;
}

/** Undefined for any other caller, and for an item that cannot be followed back. */
export function addressRepliedTo(ctx: NodeContext, itemIndex: number): Address | undefined {
	if (!isReplyGate(callerOf(ctx))) return undefined;
	const addresses = recordedAddresses(ctx);
	for (const { node, runIndex, itemIndex: input } of ancestorsOf(ctx, itemIndex)) {
		const address = addresses[nameOf(node, runIndex, input)] ?? addresses[nameOf(node, runIndex)];
		if (address) return address;
	}
	return undefined;
}
