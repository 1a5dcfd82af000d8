// Warnings for the features that do nothing while the memory does not know who is speaking.
import type { ISupplyDataFunctions } from 'n8n-workflow';

import { asArray } from '../../../core/util/json';
import { isMemoryTool, talksWithUser } from '../host/caller';
import { callerOf } from '../host/internals';
import { toolsOfCaller } from '../host/wiring';

const ADD_USER_KEY =
	"Under the memory node's Options, add User Key. In a web chat, that is the ID from your site's login.";

export const FACTS_NEED_USER = `Learn Facts does not know who is speaking, so nothing is learned. ${ADD_USER_KEY}`;

/** For the caller if it is a Memory Tool, and otherwise for the caller's own Memory Tools. */
export function toolsNeedUser(ctx: ISupplyDataFunctions): string[] {
	const caller = callerOf(ctx);
	const nodes = talksWithUser(caller) ? toolsOfCaller(ctx) : [caller];
	const needsUser = (action: unknown) => action === 'remember' || action === 'forget';
	return nodes
		.filter((node) => isMemoryTool(node) && asArray(node.parameters?.actions).some(needsUser))
		.map(
			({ name }) =>
				`Remember and Forget in "${name}" do not know who is speaking, so they do nothing. ${ADD_USER_KEY} Or take the two out of the tool's Actions.`,
		);
}
