import type { IExecuteFunctions, INodeExecutionData } from 'n8n-workflow';

import { ANONYMOUS_BAG } from '../../core/features/variables/anonymous';
import { bagFollowingMerges } from '../../core/features/variables/forwarding';
import { DEFAULT_IDLE_SECONDS, DEFAULT_MAX_TTL } from '../../core/features/variables/limits';
import { Variables } from '../../core/features/variables/variables';
import { withNamespace } from '../../core/storage/keys';
import { asObject } from '../../core/util/json';
import { addHint, asWarning, failedItem } from '../shared/errors';
import { isCalledInline } from '../shared/host/internals';
import { MAX_SECONDS, oneOf, readNumber } from '../shared/parameters';
import { runtime } from '../shared/runtime';
import {
	addressOfItem,
	addressOfRun,
	type AddressSpec,
	sharedKeyHint,
} from '../shared/session-key/address';
import { strayBraceIn } from '../shared/session-key/fixed-text';
import { placeSpec, STORE_NAMES, STORES } from '../shared/stores/descriptors';
import { OPERATION_NAMES, OPERATIONS } from './operations';

function anonymousHint(key: string): string {
	return `Key gave "${key.slice(0, 60)}", which names nobody, so nothing was stored or looked up. For visitors who are not signed in, use the Conversation scope with the session's ID.`;
}

const NOT_KEPT = 'This visitor is anonymous, so no variables are kept for them.';

const ZERO_HINT =
	'Key gave 0. If that stands for every visitor who is not signed in, they all share these variables. Have it give "guest" for them, as {{ $json.userId || "guest" }} does.';

async function openVariables(ctx: IExecuteFunctions, itemIndex: number, hints: Set<string>) {
	const { parameters } = ctx.getNode();
	const store = oneOf(parameters.store, 'Store', STORE_NAMES);
	const scope = oneOf(parameters.scope, 'Scope', ['conversation', 'user']);
	const place = placeSpec(store, 'variables', asObject(parameters.options));
	const spec: AddressSpec = { label: 'Key', key: { raw: parameters.key ?? '' }, place };
	if (scope === 'user') {
		// Clear takes a key such as "guest" literally, so that variables that were stored under it can be
		// removed.
		spec.user = { raw: parameters.key, label: 'Key', isLiteral: parameters.operation === 'clear' };
	}
	// Agents 1 and 2 call a tool themselves, always with their first item.
	const calledByAgent = isCalledInline(ctx, ctx.getNode());
	const address = calledByAgent ? addressOfRun(ctx, spec) : addressOfItem(ctx, spec, itemIndex);

	const seconds = (option: string, label: string, fallback: number) =>
		readNumber(ctx, itemIndex, {
			name: `options.${option}`,
			label,
			fallback,
			min: 1,
			max: MAX_SECONDS,
		});
	const idle = seconds(`${scope}IdleTTL`, 'The idle period', DEFAULT_IDLE_SECONDS[scope]);
	const maxTtl = scope === 'user' && {
		json: seconds('maxJsonTTL', 'Max Time to Live for JSON', DEFAULT_MAX_TTL.json),
		file: seconds('maxFileTTL', 'Max Time to Live for Files', DEFAULT_MAX_TTL.file),
	};
	const backend = await STORES[store].open(ctx, itemIndex);
	for (const hint of [backend.warning, sharedKeyHint(spec)]) if (hint) hints.add(hint);
	const stray = strayBraceIn('Key', parameters.key);
	if (stray) hints.add(asWarning(stray));
	const isAnonymous = scope === 'user' && address.user === undefined;
	if (isAnonymous) hints.add(anonymousHint(address.key));
	else if (address.userWarning) hints.add(ZERO_HINT);
	const key = withNamespace(address.key, address.namespace);
	const bag = isAnonymous
		? ANONYMOUS_BAG
		: bagFollowingMerges(backend.variableStore(address.place), scope, key, idle);
	return { variables: new Variables(runtime, bag, maxTtl || {}), isAnonymous };
}

export async function execute(ctx: IExecuteFunctions): Promise<INodeExecutionData[][]> {
	const operation = oneOf(ctx.getNodeParameter('operation', 0), 'Operation', OPERATION_NAMES);
	const operate = OPERATIONS[operation];
	const hints = new Set<string>();
	const results: INodeExecutionData[] = [];
	for (const [itemIndex, input] of ctx.getInputData().entries()) {
		const pairedItem = { item: itemIndex };
		const keepInput = ctx.getNodeParameter('options.includeInputFields', itemIndex, false) === true;
		const kept: Partial<INodeExecutionData> = keepInput ? input : {};
		try {
			const { variables, isAnonymous } = await openVariables(ctx, itemIndex, hints);
			const { json, binary } = await operate(ctx, itemIndex, variables);
			// An agent does not see the editor's hints, so the output itself must say that nothing was stored.
			if (isAnonymous) Object.assign(json, { found: false, expiresAt: null, warning: NOT_KEPT });
			const files = (kept.binary ?? binary) && { binary: { ...kept.binary, ...binary } };
			results.push({ json: { ...kept.json, ...json }, ...files, pairedItem });
		} catch (error) {
			results.push(failedItem(ctx, error, itemIndex));
		}
	}
	for (const hint of hints) addHint(ctx, hint);
	return [results];
}
