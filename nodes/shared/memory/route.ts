import type { ISupplyDataFunctions } from 'n8n-workflow';

import type { Route } from '../../../core/scope/scope';
import { isGate, servesBot } from '../host/caller';
import { callerOf } from '../host/internals';
import { answersChatWindow } from '../host/wiring';
import type { Address } from '../session-key/address';

/** A web chat's is known only to a gate, which stores it at no cost. An agent would need a round trip. */
export function routeOf(ctx: ISupplyDataFunctions, { chat }: Address): Route | undefined {
	const caller = callerOf(ctx);
	if (!servesBot(caller)) return undefined;
	if (chat) return { channel: chat.channel, replyTo: chat.replyTo, replyThread: chat.replyThread };
	return isGate(caller) && answersChatWindow(ctx) ? { channel: 'webChat' } : undefined;
}
