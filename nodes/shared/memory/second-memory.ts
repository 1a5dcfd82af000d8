// The + under a gate, a Memory Tool or the Chat Trigger offers a new memory node, where it needs the agent's own.
// Two nodes are fine as long as they lead to the same conversations.
import type { INode, ISupplyDataFunctions, NodeTypeAndVersion } from 'n8n-workflow';

import type { NodeName } from '../../../core/conversation/node-names';
import type { Store } from '../../../core/storage/contract';
import { MemoryError } from '../../../core/util/errors';
import { asObject } from '../../../core/util/json';
import { asWarning } from '../errors';
import { isAgent, isGate, isMemoryTool, isReplyGate, talksWithUser } from '../host/caller';
import { type InputItem, inputItemsOf } from '../host/input-items';
import { agentsWithTool, callerOf, otherMemories, ownNode } from '../host/internals';
import { nodesBehind, toolsOfCaller } from '../host/wiring';
import { resolveText } from '../session-key/template';
import { firstNamespaceOf, namespaceOf, recordedNames } from './node-names';

/** A node that must work on the same conversation as an agent. */
type Companion = Pick<NodeTypeAndVersion, 'name' | 'type' | 'parameters'>;

/** Each part is undefined where it cannot be known here, and is then taken to be the same. */
interface Destination {
	store?: string;
	place?: string;
	namespace?: string;
	key?: string;
}

function valueOf(raw: unknown, input: InputItem): string | undefined {
	try {
		return resolveText('', raw, input);
	} catch {
		return undefined;
	}
}

function storeOf({ type, parameters }: INode): string {
	const server = /postgres|redis/i.exec(type)?.[0].toLowerCase();
	if (server) return server;
	if (!type.endsWith('BufferMemory')) return type;
	return parameters.storage === 'file' ? 'file' : 'inProcess';
}

function destinationOf(node: INode, names: NodeName[], input: InputItem): Destination {
	const { sessionIdType, sessionKey, tableName, options } = node.parameters;
	const store = storeOf(node);
	// n8n's own nodes can share our tables, but spell their keys by other rules.
	if (node.type.startsWith('@n8n/')) return { store };
	const namespace = namespaceOf(node, firstNamespaceOf(node, names));
	return {
		store,
		place:
			valueOf(tableName, input)?.toLowerCase().split('.').at(-1) ??
			valueOf(asObject(options).keyPrefix, input),
		namespace: namespace.includes('{{') ? valueOf(`=${namespace}`, input) : namespace,
		key: valueOf(sessionIdType === 'customKey' ? sessionKey : '={{ $json.sessionId }}', input),
	};
}

function differIn(parts: Array<keyof Destination>, one: Destination, other: Destination): boolean {
	return parts.some(
		(part) => one[part] !== undefined && other[part] !== undefined && one[part] !== other[part],
	);
}

function agentsOf(ctx: ISupplyDataFunctions, companion: Companion): string[] {
	if (isMemoryTool(companion)) return agentsWithTool(ctx, companion.name);
	const nodes = isReplyGate(companion)
		? ctx.getParentNodes(companion.name)
		: ctx.getChildNodes(companion.name);
	return nodes.filter(isAgent).map(({ name }) => name);
}

/** An agent's memory speaks for its tools and its Chat Trigger, which may never run in the editor. */
function companionsToCheck(ctx: ISupplyDataFunctions): Companion[] {
	const caller = callerOf(ctx);
	if (isGate(caller) || isMemoryTool(caller)) return [caller];
	if (!talksWithUser(caller)) return [];
	const triggers = ctx
		.getParentNodes(caller.name)
		.filter(({ type }) => type.endsWith('.chatTrigger'));
	return [...triggers, ...toolsOfCaller(ctx).filter(isMemoryTool)];
}

/**
 * Gives a warning for each node whose memory leads to other conversations than any of its agents'. A Memory Tool
 * that is called is refused if the agent would never get its notes. `local` is the store, if it has no server.
 */
export async function checkSecondMemories(
	ctx: ISupplyDataFunctions,
	itemIndex: number,
	local: Store | undefined,
): Promise<string[]> {
	const others = otherMemories(ctx);
	if (others.length === 0) return [];
	const memoryOf = (node: string) => {
		const name = nodesBehind(ctx, node, 'ai_memory', 1)[0]?.name;
		return [ownNode(ctx), ...others].find((memory) => memory.name === name);
	};
	const input = { ...inputItemsOf(ctx).at(itemIndex), model: undefined };
	const warnings = [];
	for (const companion of companionsToCheck(ctx)) {
		const own = memoryOf(companion.name);
		const ofAgents = agentsOf(ctx, companion).flatMap((agent) => memoryOf(agent) ?? []);
		const [first] = ofAgents;
		if (!own || !first || ofAgents.includes(own)) continue;
		const names = local ? await recordedNames(ctx, local) : [];
		const leadsElsewhere = (...parts: Array<keyof Destination>) =>
			ofAgents.every((memory) =>
				differIn(parts, destinationOf(own, names, input), destinationOf(memory, names, input)),
			);
		const mistake = new MemoryError(
			`"${companion.name}" is connected to "${own.name}", which holds other conversations than the agent's "${first.name}"`,
			`One memory node must serve both. Disconnect "${own.name}", and drag a connection from "${first.name}" to "${companion.name}".`,
		);
		if (isMemoryTool(callerOf(ctx)) && leadsElsewhere('store', 'place', 'namespace')) throw mistake;
		if (leadsElsewhere('store', 'place', 'namespace', 'key')) warnings.push(asWarning(mistake));
	}
	return warnings;
}
