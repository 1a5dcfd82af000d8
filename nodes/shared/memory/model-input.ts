// What the chat model and the embeddings model under a memory node have in common.
import { hash } from 'node:crypto';

import type { ISupplyDataFunctions, NodeTypeAndVersion } from 'n8n-workflow';

import { messageOf } from '../../../core/util/errors';
import { asObject } from '../../../core/util/json';
import { ownNode } from '../host/internals';
import { nodesBehind } from '../host/wiring';

export function modelNodeOn(
	ctx: ISupplyDataFunctions,
	input: 'ai_languageModel' | 'ai_embedding',
): NodeTypeAndVersion | undefined {
	return nodesBehind(ctx, ownNode(ctx).name, input, 1)[0];
}

/**
 * The ID changes with the node's settings, so that a corrected model is tried at once and does not inherit
 * the back-off.
 */
export function modelIdOf(ctx: ISupplyDataFunctions, node: NodeTypeAndVersion): string {
	return hash(
		'sha1',
		JSON.stringify([ctx.getWorkflow().id, node.name, node.type, node.parameters]),
	);
}

/**
 * Removes the API key, which some servers quote in errors. The HTTP status is kept, to tell an outage from a
 * rejected input.
 */
export function redactApiKey(error: unknown, model: object): Error {
	const fields = asObject(model);
	const key = fields.apiKey ?? asObject(fields.clientConfig).apiKey;
	const said = messageOf(error);
	const message = (typeof key === 'string' && key ? said.replaceAll(key, '…') : said).slice(0, 300);
	const { status, status_code, statusCode, response, $metadata } = asObject(error);
	const code =
		status ??
		status_code ??
		statusCode ??
		asObject(response).status ??
		asObject($metadata).httpStatusCode;
	return Object.assign(new Error(message), { status: code });
}
