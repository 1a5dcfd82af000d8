import type { ISupplyDataFunctions } from 'n8n-workflow';

import { callerOf, runningNode } from '../session-key/engine';
import { isExpression } from '../session-key/template';

/** What the agent is about to ask its model. Agent 3 does not tell its memory. */
export function agentPrompt(ctx: ISupplyDataFunctions, itemIndex: number): unknown {
	const { promptType, text } = callerOf(ctx).parameters;
	const json = runningNode(ctx).data.main?.[0]?.[itemIndex]?.json;
	if (promptType === 'auto') return json?.chatInput;
	if (promptType === 'guardrails') return json?.guardrailsInput;
	if (!isExpression(text)) return text;
	// $fromAI works only on the sub-agent itself, so its argument is looked up here.
	const argument = /\$fromai\(\s*['"`]([\w-]+)/i.exec(text)?.[1];
	if (argument) return (ctx.getInputData(0, 'ai_tool')[0]?.json ?? json)?.[argument];
	try {
		return ctx.evaluateExpression(text.slice(1), itemIndex);
	} catch {
		// The agent reports its own broken prompt.
		return undefined;
	}
}
