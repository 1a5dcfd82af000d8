import type { ISupplyDataFunctions } from 'n8n-workflow';

import { asObject } from '../../../core/util/json';
import { isGate, isReplyGate, talksWithUser } from '../host/caller';
import { inputItemsOf } from '../host/input-items';
import { callerOf, ownNode } from '../host/internals';
import type { Address } from '../session-key/address';
import { unevaluatedCodeIn } from '../session-key/fixed-text';

/** The text that an expression produces for a missing part, such as a last name. */
const MISSING_PART = /\b(?:undefined|null)\b|\[object Object\]/g;

/**
 * Reads User Name only if the item comes from the customer. For other callers it could evaluate to a
 * colleague's name.
 */
export function readUserName(
	ctx: ISupplyDataFunctions,
	itemIndex: number,
	{ chat }: Address,
): string | undefined {
	const raw = asObject(ownNode(ctx).parameters.options).userName;
	const caller = callerOf(ctx);
	const isCustomers = talksWithUser(caller) || (isGate(caller) && !isReplyGate(caller));
	if (raw === undefined && isCustomers) return chat?.user?.name;
	if (typeof raw !== 'string' || !isCustomers || unevaluatedCodeIn('User Name', raw))
		return undefined;
	try {
		const name = raw.startsWith('=') ? inputItemsOf(ctx).at(itemIndex).evaluate(raw.slice(1)) : raw;
		if (typeof name !== 'string' && typeof name !== 'number') return undefined;
		return String(name).slice(0, 1000).replace(MISSING_PART, '').trim() || undefined;
	} catch {
		// A gate may run before the node that looks the name up, and a name is not worth failing a reply.
		return undefined;
	}
}
