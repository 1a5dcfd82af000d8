import { AsyncCaller } from '@langchain/core/utils/async_caller';
import type { ISupplyDataFunctions } from 'n8n-workflow';

import type { Embedder } from '../../../core/embedder';
import { MemoryError, messageOf } from '../../../core/errors';
import { asObject } from '../../../core/json';
import { ownNode } from '../host/internals';

interface Embeddings {
	embedQuery(text: string): Promise<unknown>;
	embedDocuments(texts: string[]): Promise<unknown>;
}

/** Where LangChain's clients keep what chooses their model. */
const MODEL_FIELDS = [
	'model',
	'modelName',
	'dimensions',
	'azureOpenAIApiDeploymentName',
	'endpointUrl',
	'pref',
];

/**
 * n8n hands over a proxy that logs every text and every whole vector into the execution. A copy has
 * the same methods without it, and can outlive the execution.
 */
function unlogged(supplied: object): Embeddings {
	const fields = Object.getOwnPropertyDescriptors(supplied);
	const copy = Object.create(Object.getPrototypeOf(supplied) as object, fields) as Embeddings;
	// LangChain retries for over a minute, and hides the cause meanwhile. The next turn is our retry.
	return Object.assign(copy, { caller: new AsyncCaller({ maxRetries: 0, maxConcurrency: 4 }) });
}

/** Some servers repeat the key that they refuse. */
function withoutKey(message: string, embeddings: Embeddings): string {
	const fields = asObject(embeddings);
	const key = fields.apiKey ?? asObject(fields.clientConfig).apiKey;
	return (typeof key === 'string' && key ? message.replaceAll(key, '…') : message).slice(0, 300);
}

/** The node on the Embeddings input, set up only when it is needed. */
export function embedderOf(ctx: ISupplyDataFunctions): Embedder {
	const connection = { connectionType: 'ai_embedding', depth: 1 } as const;
	const node = ctx.getParentNodes(ownNode(ctx).name, connection).find(({ disabled }) => !disabled);
	if (!node) {
		throw new MemoryError(
			'No embeddings model is connected',
			'Connect an embeddings node to the "Embeddings" input of this node, or turn off Recall by Meaning.',
		);
	}
	let supplied: Promise<Embeddings> | undefined;
	const model = () =>
		(supplied ??= ctx
			.getInputConnectionData('ai_embedding', 0)
			.then((data) => unlogged(data as object)));
	const ask = async (question: (embeddings: Embeddings) => Promise<unknown>) => {
		const embeddings = await model();
		return await question(embeddings).catch((error: unknown) => {
			throw new Error(withoutKey(messageOf(error), embeddings));
		});
	};
	return {
		async describe() {
			const fields = asObject(await model());
			return JSON.stringify([node.type, ...MODEL_FIELDS.map((name) => fields[name])]);
		},
		embedQuestion: (text) => ask((embeddings) => embeddings.embedQuery(text)),
		embedPassages: (texts) => ask((embeddings) => embeddings.embedDocuments(texts)),
	};
}
