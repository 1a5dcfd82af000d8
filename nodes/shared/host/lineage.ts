import { asObject } from '../../../core/util/json';
import { ancestorsOf } from './ancestors';
import { isAgent } from './caller';
import { type NodeContext, runningNode } from './internals';

const FIRST_STREAMING_AGENT = 2.1;

/** Whether the nearest agent that an item came through has streaming enabled. */
export function cameFromStreamingAgent(ctx: NodeContext, itemIndex: number): boolean {
	const before = ctx.getParentNodes(runningNode(ctx).node.name, { includeNodeParameters: true });
	const agents = before.filter(isAgent);
	const [agent] = [...ancestorsOf(ctx, itemIndex)].flatMap(({ node }) =>
		agents.filter(({ name }) => name === node),
	);
	const isOff = asObject(agent?.parameters?.options).enableStreaming === false;
	return !!agent && agent.typeVersion >= FIRST_STREAMING_AGENT && !isOff;
}
