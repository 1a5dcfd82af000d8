// What became of a call that a person was asked to approve.
import { asArray, asObject, type JsonObject } from '../../../core/json';
import { NOTICES } from '../../../core/messages/notices';
import { type NodeContext, runDataOf, runningNode } from './internals';
import type { Call } from './tool-calls';

function answerTo(ctx: NodeContext, { node, runIndex }: Call): JsonObject {
	const json = asObject(runDataOf(ctx)[node]?.[runIndex]?.data?.ai_tool?.[0]?.[0]?.json);
	return { ...asObject(json.data), ...json };
}

/** As for the agent, anything but a yes is a denial, also a time limit that ran out. */
export function isDenied(ctx: NodeContext, call: Call): boolean {
	return call.isApproval === true && answerTo(ctx, call).approved !== true;
}

/** The agent words a denial itself, and shows that only among the earlier steps of a later round. */
export function noteDenials(ctx: NodeContext, calls: Call[]): void {
	const { previousRequests } = asObject(runningNode(ctx).metadata?.subNodeExecutionData?.metadata);
	const steps = asArray(previousRequests).map(asObject);
	for (const call of calls.filter((each) => each.denial === undefined && isDenied(ctx, each))) {
		const { observation } =
			steps.find(({ action }) => asObject(action).toolCallId === call.id) ?? {};
		if (typeof observation === 'string') call.denial = observation;
	}
}

/** In the agent's words, or in ours where the run ended before it showed them. */
export function denialOf(ctx: NodeContext, call: Call): string {
	const { chatInput } = answerTo(ctx, call);
	const feedback =
		typeof chatInput === 'string' && chatInput ? `\nThe answer was: ${chatInput}` : '';
	return call.denial ?? NOTICES.denied + feedback;
}
