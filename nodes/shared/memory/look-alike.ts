import type { Store } from '../../../core/stores/contract';
import type { Address } from '../session-key/address';

const N8N_NODE_NAMES = ['Postgres_Chat_Memory', 'Redis_Chat_Memory'];

/** For an empty session: how to continue the same conversation under another spelling of its key. */
export async function lookAlikeAdvice(
	store: Store,
	{ key, namespace, place }: Address,
	nodeName: string,
): Promise<string | undefined> {
	// n8n's own nodes write only to a store that can be scanned.
	if (!store.scan) return undefined;
	const names = [...N8N_NODE_NAMES, ...N8N_NODE_NAMES.map((name) => `${name}1`)];
	const likely = new Set([namespace, nodeName.replace(/[^\w-]/g, '_'), ...names, '']);
	// It is only advice, so it never fails a turn.
	const found = await store.findLookAlike(key, { likely: [...likely] }).catch(() => undefined);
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
	return `This session is empty, but the store has a conversation under another spelling of its key. To continue that one, go to Options and ${steps.join(', and ')}.`;
}
