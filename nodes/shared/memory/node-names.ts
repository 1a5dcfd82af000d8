// Under the default Session ID, a memory's namespace comes from the node's name. A node keeps its ID when it is
// renamed, so the store records which names each of a workflow's memory nodes has had.
import type { INode } from 'n8n-workflow';

import { type NodeName, NodeNames } from '../../../core/conversation/node-names';
import type { Store } from '../../../core/storage/contract';
import { readFrom, resultOf, update } from '../../../core/storage/update';
import { asObject } from '../../../core/util/json';
import { type NodeContext, otherMemories, ownNode } from '../host/internals';
import { namespaceFromName } from '../session-key/address';
import { ownerOf } from '../stores/local';

function shelfOf(ctx: NodeContext, store: Store) {
	return store.shelf(`nodes ${JSON.stringify(ownerOf(ctx))}`);
}

function takesNamespaceFromName({ parameters }: INode): boolean {
	const hasOption = asObject(parameters.options).namespace !== undefined;
	return !hasOption && parameters.sessionIdType !== 'customKey';
}

/** A node's namespace as it is typed. `kept` is the one that a store without a server has recorded for it. */
export function namespaceOf(node: INode, kept: string | undefined): string {
	if (takesNamespaceFromName(node)) return kept ?? namespaceFromName(node.name);
	const { namespace } = asObject(node.parameters.options);
	return typeof namespace === 'string' ? namespace.replace(/^=/, '') : '';
}

/** A workflow whose JSON was written by hand may have no IDs, or repeat one. */
function hasOwnId(ctx: NodeContext): boolean {
	const { id } = ownNode(ctx);
	return Boolean(id) && !otherMemories(ctx).some((other) => other.id === id);
}

export async function recordedNames(ctx: NodeContext, store: Store): Promise<NodeName[]> {
	return NodeNames.from(await readFrom(shelfOf(ctx, store), { documents: [NodeNames] }));
}

/**
 * Records the node's current name if it is new, with the namespace that `choose` returns. Returns all
 * recorded names.
 */
async function recordName(
	ctx: NodeContext,
	store: Store,
	choose: (names: NodeName[], name: string) => string,
): Promise<NodeName[]> {
	const shelf = shelfOf(ctx, store);
	const { id } = ownNode(ctx);
	const name = namespaceFromName(ownNode(ctx).name);
	const updated = await update(shelf, { documents: [NodeNames] }, (tx) => {
		const names = tx.get(NodeNames);
		if (!names.some((known) => known.id === id && known.name === name))
			tx.edit(NodeNames).push({ id, name, namespace: choose(names, name) });
		return names;
	});
	return resultOf(updated);
}

export function firstNamespaceOf({ id }: INode, names: NodeName[]): string | undefined {
	return names.find((known) => known.id === id)?.namespace;
}

/**
 * A new node continues the conversations of a removed node with the same name, unless a renamed node still
 * uses that namespace.
 */
function namespaceForNewNode(ctx: NodeContext, names: NodeName[], name: string): string {
	const taken = otherMemories(ctx)
		.filter((other) => namespaceFromName(other.name) !== name)
		.map((other) => firstNamespaceOf(other, names));
	const inherited = names.filter((known) => known.name === name).map((known) => known.namespace);
	const free = [...inherited.reverse(), name].find((namespace) => !taken.includes(namespace));
	return free ?? namespaceFromName(`${name}_${ownNode(ctx).id}`);
}

/**
 * For the stores without a server, the namespace that the node had when it first ran, whatever it is called
 * now. It is undefined if the node's options or its current name decide the namespace.
 */
export async function pinnedNamespace(ctx: NodeContext, store: Store): Promise<string | undefined> {
	const node = ownNode(ctx);
	if (!takesNamespaceFromName(node) || !hasOwnId(ctx)) return undefined;
	const names = await recordName(
		ctx,
		store,
		(known, name) => firstNamespaceOf(node, known) ?? namespaceForNewNode(ctx, known, name),
	);
	return firstNamespaceOf(node, names);
}

/**
 * The namespaces of the node's former names, latest first. On Postgres and Redis the namespace follows the
 * name, as in n8n's own nodes.
 */
export async function formerNamespaces(ctx: NodeContext, store: Store): Promise<string[]> {
	const node = ownNode(ctx);
	if (!takesNamespaceFromName(node) || !hasOwnId(ctx)) return [];
	const names = await recordName(ctx, store, (_known, name) => name);
	return names
		.filter(({ id, name }) => id === node.id && name !== namespaceFromName(node.name))
		.map(({ namespace }) => namespace)
		.reverse();
}
