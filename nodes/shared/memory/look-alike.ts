import type { INode, ISupplyDataFunctions } from 'n8n-workflow';

import { asObject } from '../../../core/json';
import type { Store } from '../../../core/stores/contract';
import { otherMemories, ownNode } from '../host/internals';
import { type Address, namespaceFromName } from '../session-key/address';
import { isFixed } from '../session-key/fixed-text';
import type { StoreName } from '../stores/descriptors';

const N8N_NODE_NAMES = ['Postgres_Chat_Memory', 'Redis_Chat_Memory'];

function namespaceOf({ name, parameters }: INode): string {
	const { namespace } = asObject(parameters.options);
	if (typeof namespace === 'string') return namespace.replace(/^=/, '');
	return parameters.sessionIdType === 'customKey' ? '' : namespaceFromName(name);
}

/** For an empty session: how to continue the same conversation under another spelling of its key. */
export async function lookAlikeAdvice(
	ctx: ISupplyDataFunctions,
	storeName: StoreName,
	store: Store,
	{ key, namespace, place }: Address,
): Promise<string | undefined> {
	// The in-process store would go through all its sessions, so it is searched only in an editor test.
	if (storeName === 'inProcess' && ctx.getMode() !== 'manual') return undefined;
	const node = ownNode(ctx);
	// A computed Namespace differs from run to run on purpose.
	if (!isFixed(asObject(node.parameters.options).namespace)) return undefined;
	const names = [...N8N_NODE_NAMES, ...N8N_NODE_NAMES.map((name) => `${name}1`)];
	const likely = [...new Set([namespace, node.name.replace(/[^\w-]/g, '_'), ...names, ''])];
	// A second memory of this package keeps its own conversation with the same visitor.
	const [ourPackage] = node.type.split('.');
	const except = otherMemories(ctx)
		.filter(({ type }) => type.startsWith(`${ourPackage}.`))
		.map(namespaceOf)
		.filter((other) => other !== namespace);
	// It is only advice, so it never fails a turn.
	const found = await store.findLookAlike(key, { likely, except }).catch(() => undefined);
	if (!found) return undefined;
	const steps = found.unprefixed ? [`add Key Prefix and delete the "${place}" in it`] : [];
	if (found.namespace !== namespace) {
		steps.push(
			found.namespace
				? `set Namespace to "${found.namespace}"`
				: 'add Namespace and leave it empty',
		);
	}
	if (steps.length === 0) return undefined;
	return `This session is empty, but the store has a conversation under another spelling of its key, as after this node is renamed. To continue that one, go to Options and ${steps.join(', and ')}.`;
}
