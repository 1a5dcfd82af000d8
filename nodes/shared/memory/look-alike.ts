import type { ISupplyDataFunctions } from 'n8n-workflow';

import { Facts } from '../../../core/features/facts/document';
import { userWithKey } from '../../../core/scope/user';
import type { Store } from '../../../core/storage/contract';
import { readFrom } from '../../../core/storage/update';
import { asObject } from '../../../core/util/json';
import { otherMemories, ownNode } from '../host/internals';
import { type Address, namespaceFromName } from '../session-key/address';
import { isFixed } from '../session-key/fixed-text';
import { isLocal, type StoreName } from '../stores/descriptors';
import { firstNamespaceOf, formerNamespaces, namespaceOf, recordedNames } from './node-names';

const N8N_NODE_NAMES = ['Postgres_Chat_Memory', 'Redis_Chat_Memory'];

/** Advice on how to continue a conversation that is stored under another namespace or key prefix. */
async function lookAlikeAdvice(
	ctx: ISupplyDataFunctions,
	storeName: StoreName,
	store: Store,
	{ key, namespace, place }: Address,
): Promise<string | undefined> {
	// The in-process store would scan all its conversations, so it is searched only in an editor test.
	if (storeName === 'inProcess' && ctx.getMode() !== 'manual') return undefined;
	const node = ownNode(ctx);
	// A computed Namespace differs from run to run on purpose.
	if (!isFixed(asObject(node.parameters.options).namespace)) return undefined;
	const names = [...N8N_NODE_NAMES, ...N8N_NODE_NAMES.map((name) => `${name}1`)];
	const likely = [...new Set([namespace, node.name.replace(/[^\w-]/g, '_'), ...names, ''])];
	// A second memory of this package keeps its own conversation with the same visitor.
	const [ourPackage] = node.type.split('.');
	const recorded = isLocal(storeName) ? await recordedNames(ctx, store) : [];
	const except = otherMemories(ctx)
		.filter(({ type }) => type.startsWith(`${ourPackage}.`))
		.map((other) => namespaceOf(other, firstNamespaceOf(other, recorded)))
		.filter((other) => other !== namespace);
	const found = await store.findLookAlike(key, { likely, except });
	if (!found) return undefined;
	// Two bots that were each given a Namespace may well have the same customer, and must stay apart.
	const hasChosenNamespace = Boolean(asObject(node.parameters.options).namespace);
	const isOwnName = [...likely, namespaceFromName(namespace)].includes(found.namespace);
	if (hasChosenNamespace && !isOwnName) return undefined;
	const steps = found.unprefixed ? [`add Key Prefix and delete the "${place}" in it`] : [];
	if (found.namespace !== namespace) {
		steps.push(
			found.namespace
				? `set Keep Bots Apart (Namespace) to "${found.namespace}"`
				: 'add Keep Bots Apart (Namespace) and leave it empty',
		);
	}
	if (steps.length === 0) return undefined;
	return `This session is empty, but the store has a conversation under another spelling of its key, as after this node is renamed. To continue that one, go to Options and ${steps.join(', and ')}.`;
}

async function isKnownIn(store: Store, namespace: string, userKey: string): Promise<boolean> {
	const { conversations, shelf } = userWithKey(store, namespace, userKey);
	if ((await conversations.page({ limit: 1 })).length > 0) return true;
	return Facts.isStoredIn(await readFrom(shelf, { documents: [Facts] }));
}

/**
 * A returning user's new conversation has no similar key, so the user is looked up under the node's former
 * names.
 */
async function renamedAdvice(ctx: ISupplyDataFunctions, store: Store, address: Address) {
	if (!asObject(ownNode(ctx).parameters.options).userKey && !address.chat) return undefined;
	// This also records the present name, so it comes before the check for an anonymous visitor.
	const namespaces = await formerNamespaces(ctx, store);
	if (address.user === undefined) return undefined;
	for (const former of namespaces) {
		if (await isKnownIn(store, former, address.user)) {
			return `This node was renamed, and this user's earlier conversations and facts are stored under its former name. To use them again, go to Options and set Keep Bots Apart (Namespace) to "${former}". To stay with the fresh start, set it to "${address.namespace}".`;
		}
	}
	return undefined;
}

/**
 * For an empty conversation, says how to get back the data that a rename, or a switch from n8n's node, has
 * left behind.
 */
export async function emptyConversationAdvice(
	ctx: ISupplyDataFunctions,
	storeName: StoreName,
	store: Store,
	address: Address,
): Promise<string | undefined> {
	// It is only advice, so it never fails a turn.
	const [lookAlike, renamed] = await Promise.all([
		lookAlikeAdvice(ctx, storeName, store, address).catch(() => undefined),
		isLocal(storeName) ? undefined : renamedAdvice(ctx, store, address).catch(() => undefined),
	]);
	return lookAlike ?? renamed;
}
