// Behind a Chat Trigger, a memory's namespace comes from the node's name. A node keeps its ID when it is
// renamed, so the store records which names each of a workflow's memory nodes has had.
import type { INode } from 'n8n-workflow';

import {
	commitOf,
	CONFLICT,
	jsonDocument,
	jsonIn,
	untilCommitted,
	versionsIn,
} from '../../../core/storage/documents';
import { asObject } from '../../../core/util/json';
import type { Store } from '../../../core/storage/contract';
import { type NodeContext, otherMemories, ownNode } from '../host/internals';
import { namespaceFromName } from '../session-key/address';
import { ownerOf } from '../stores/local';

/** One name that a node has had. The list only grows, because a draft and the published workflow both run. */
interface NodeName {
	id: string;
	/** Spelled as a namespace. */
	name: string;
	/** Where the node stored its conversations while it had this name. */
	namespace: string;
}

const NAMES = 'names';

function shelfOf(ctx: NodeContext, store: Store) {
	return store.shelf(`nodes ${JSON.stringify(ownerOf(ctx))}`);
}

export function takesNamespaceFromName({ parameters }: INode): boolean {
	const hasOption = asObject(parameters.options).namespace !== undefined;
	return !hasOption && parameters.sessionIdType !== 'customKey';
}

/** A workflow whose JSON was written by hand may have no IDs, or repeat one. */
function hasOwnId(ctx: NodeContext): boolean {
	const { id } = ownNode(ctx);
	return Boolean(id) && !otherMemories(ctx).some((other) => other.id === id);
}

export async function recordedNames(ctx: NodeContext, store: Store): Promise<NodeName[]> {
	return jsonIn<NodeName[]>(await shelfOf(ctx, store).read({ documents: [NAMES] }), NAMES) ?? [];
}

/** Records the node's present name if it is new, with the namespace that `choose` gives. Returns all names. */
async function recordName(
	ctx: NodeContext,
	store: Store,
	choose: (names: NodeName[], name: string) => string,
): Promise<NodeName[]> {
	const shelf = shelfOf(ctx, store);
	const { id } = ownNode(ctx);
	const name = namespaceFromName(ownNode(ctx).name);
	return await untilCommitted(async () => {
		const read = await shelf.read({ documents: [NAMES] });
		const names = jsonIn<NodeName[]>(read, NAMES) ?? [];
		if (names.some((known) => known.id === id && known.name === name)) return names;
		const updated = [...names, { id, name, namespace: choose(names, name) }];
		const commit = commitOf({
			expect: { documents: versionsIn(read, NAMES) },
			put: { [NAMES]: jsonDocument(updated) },
		});
		return (await shelf.commit(commit)) ? updated : CONFLICT;
	});
}

export function firstNamespaceOf({ id }: INode, names: NodeName[]): string | undefined {
	return names.find((known) => known.id === id)?.namespace;
}

/** A new node continues the chats of a removed node of its name, but not those that a renamed one took along. */
function namespaceForNewNode(ctx: NodeContext, names: NodeName[], name: string): string {
	const taken = otherMemories(ctx)
		.filter((other) => namespaceFromName(other.name) !== name)
		.map((other) => firstNamespaceOf(other, names));
	const inherited = names.filter((known) => known.name === name).map((known) => known.namespace);
	const free = [...inherited.reverse(), name].find((namespace) => !taken.includes(namespace));
	return free ?? namespaceFromName(`${name}_${ownNode(ctx).id}`);
}

/**
 * For the stores without a server: the namespace that the node had when it first ran, whatever it is called
 * now. Undefined where its name or its options decide.
 */
export async function keptNamespace(ctx: NodeContext, store: Store): Promise<string | undefined> {
	const node = ownNode(ctx);
	if (!takesNamespaceFromName(node) || !hasOwnId(ctx)) return undefined;
	const names = await recordName(
		ctx,
		store,
		(known, name) => firstNamespaceOf(node, known) ?? namespaceForNewNode(ctx, known, name),
	);
	return firstNamespaceOf(node, names);
}

/** For Postgres and Redis, whose keys follow the name as n8n's do: the node's other namespaces, latest first. */
export async function formerNamespaces(ctx: NodeContext, store: Store): Promise<string[]> {
	const node = ownNode(ctx);
	if (!takesNamespaceFromName(node) || !hasOwnId(ctx)) return [];
	const names = await recordName(ctx, store, (_known, name) => name);
	return names
		.filter(({ id, name }) => id === node.id && name !== namespaceFromName(node.name))
		.map(({ namespace }) => namespace)
		.reverse();
}
