import type { ISupplyDataFunctions } from 'n8n-workflow';

import { withNamespace } from '../../../core/storage/keys';
import { MemoryError, messageOf } from '../../../core/util/errors';
import { asObject } from '../../../core/util/json';
import { SIZE_LIMITS, withinLimit } from '../../../core/util/size-limits';
import { talksWithUser } from '../host/caller';
import { readParameter } from '../host/input-items';
import { callerOf, ownNode } from '../host/internals';
import { itemCount, readTextParameter } from '../host/prompt';
import { type Recording, sharesParentConversation } from '../host/run';
import { declaredDefault, oneOf } from '../parameters';
import type { Address } from '../session-key/address';
import { flawOfError } from '../session-key/advice';
import { refuseFixedText } from '../session-key/fixed-text';
import type { StoreName } from '../stores/descriptors';
import { ACCESS_OPTION } from './options';

function userMessages(ctx: ISupplyDataFunctions): Recording['userMessages'] {
	const raw = asObject(ownNode(ctx).parameters.options).userMessage;
	if (!raw) return [];
	refuseFixedText('User Message', raw);
	try {
		return Array.from(
			{ length: itemCount(ctx) },
			(_, item) => readTextParameter(ctx, raw, item) ?? null,
		);
	} catch (error) {
		const { gave, fix } = flawOfError(messageOf(error));
		throw new MemoryError(`User Message gave ${gave}`, fix);
	}
}

/**
 * Reads the options that decide how an agent's turns are stored. They do not apply to messages that other
 * nodes insert.
 */
export function readRecording(
	ctx: ISupplyDataFunctions,
	itemIndex: number,
	store: StoreName,
	{ key, namespace, place }: Address,
): Recording {
	if (!talksWithUser(callerOf(ctx))) {
		return { readOnly: false, isSubAgent: false, userMessages: [] };
	}
	const { credentials = {} } = ownNode(ctx);
	const byDefault = declaredDefault(ctx, ACCESS_OPTION);
	const given = readParameter(ctx, 'options.access', itemIndex, byDefault);
	const access = oneOf(given, "Store This Agent's Turns", ['auto', 'readWrite', 'readOnly']);
	const logins = Object.values(credentials).map(({ id }) => id);
	const session = JSON.stringify([store, logins, place, withNamespace(key, namespace)]);
	const isSubAgent = sharesParentConversation(ctx, session);
	return {
		readOnly: access === 'readOnly' || (access === 'auto' && isSubAgent),
		isSubAgent,
		// A sub-agent's prompt is a task from its parent, so User Message does not replace it.
		userMessages: isSubAgent
			? []
			: userMessages(ctx).map((text) => withinLimit('User Message', text, SIZE_LIMITS.message)),
	};
}
