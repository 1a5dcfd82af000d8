// Ways to wire a gate that would otherwise give a green run and no answer.
import type { IExecuteFunctions } from 'n8n-workflow';

import { MemoryError } from '../../core/util/errors';
import { asObject } from '../../core/util/json';
import { reportOn } from '../shared/channels/events';
import { addHint } from '../shared/errors';
import { inputItemsOf } from '../shared/host/input-items';
import { isOutputConnected, ownNode } from '../shared/host/internals';
import { nonBlankText } from '../shared/host/prompt';
import { startingTrigger } from '../shared/host/trigger';
import { hasDefaultText, hasDefinedKey } from './channel';

const WEBHOOK = 'n8n-nodes-base.webhook';
const PAUSED = 1;
const SKIPPED = 2;

/** A Webhook's item has what was posted under `body`. */
function refuseTextOutsideBody(ctx: IExecuteFunctions, itemIndex: number): void {
	const input = inputItemsOf(ctx).at(itemIndex);
	const { text } = ownNode(ctx).parameters;
	const isRequest = 'body' in input.json && 'headers' in input.json;
	if (!isRequest || typeof text !== 'string' || /\bbody\b/.test(text)) return;
	const inBody = text.slice(1).replaceAll('$json', '$json.body');
	const isInBody = nonBlankText(input.evaluate(inBody)) !== undefined;
	if (!isInBody && !hasDefaultText(ctx)) return;
	throw new MemoryError(
		'The gate\'s Text finds nothing, because a Webhook gives what was posted under "body"',
		isInBody
			? `Set Text to ${inBody.slice(0, 200)}.`
			: "Drag the field with the user's words into Text, such as {{ $json.body.text }}.",
	);
}

/** For an item without text. A delivery report has none either, so only a certain mistake is an error. */
export function explainMissingText(ctx: IExecuteFunctions, itemIndex: number): string | undefined {
	refuseTextOutsideBody(ctx, itemIndex);
	const report = reportOn(ctx, itemIndex);
	const hasField = 'chatInput' in asObject(ctx.getInputData()[itemIndex]?.json);
	if (hasField || (report && !hasDefinedKey(ctx))) return undefined;
	if (!hasDefaultText(ctx) && startingTrigger(ctx)?.type !== WEBHOOK) return undefined;
	const otherWay = report ? ', or set the memory\'s Session ID to "From the Trigger"' : '';
	return `The gate's Text found nothing, so nothing is answered. That is right for a delivery report. For a message, drag the field with the user's words into Text${otherWay}.`;
}

/** n8n answers with an error if the last node has nothing on its first output. */
export function warnOfWaitingWebhook(ctx: IExecuteFunctions): void {
	const trigger = startingTrigger(ctx);
	if (trigger?.type !== WEBHOOK || trigger.parameters.responseMode !== 'lastNode') return;
	const { responseData } = trigger.parameters;
	if (responseData === 'allEntries' || responseData === 'noData') return;
	if (isOutputConnected(ctx, PAUSED) && isOutputConnected(ctx, SKIPPED)) return;
	addHint(
		ctx,
		`"${trigger.name}" responds when the last node finishes, so a message that leaves this gate at Paused or Skipped gets HTTP 500. Set its Respond to "Immediately", or connect a No Operation node to both of those outputs.`,
	);
}
