import type { ISupplyDataFunctions } from 'n8n-workflow';

import { asObject } from '../../../core/util/json';
import { talksWithUser } from '../host/caller';
import { callerOf, ownNode } from '../host/internals';
import { isFixed } from '../session-key/fixed-text';

/**
 * Warns of fixed text in the agent's prompt. The whole prompt is stored as the user's message, so its
 * instructions would be learned as facts.
 */
export function templateWarning(ctx: ISupplyDataFunctions): string | undefined {
	const caller = callerOf(ctx);
	const { promptType, text } = caller.parameters;
	const isOwnPrompt = promptType !== 'auto' && promptType !== 'guardrails';
	if (!talksWithUser(caller) || !isOwnPrompt || typeof text !== 'string' || isFixed(text))
		return undefined;
	const hasFixedWords = /\p{L}/u.test(text.replace(/\{\{.*?\}\}/gs, ''));
	if (!hasFixedWords || asObject(ownNode(ctx).parameters.options).userMessage) return undefined;
	return `The prompt of "${caller.name}" has fixed text around its expression, which Learn Facts takes for the user's own words. Under Options, set User Message to the user's message alone, such as {{ $json.chatInput }}, or move the fixed text to the agent's System Message.`;
}
