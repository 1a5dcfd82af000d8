// Patches to the LangChain clients that n8n's model nodes supply. They all turn retries off, because LangChain
// retries for over a minute and hides the cause meanwhile, while the memory tries again in a later turn.
import { AsyncCaller } from '@langchain/core/utils/async_caller';

import { asObject, isObject } from '../../../core/util/json';

export interface Embeddings {
	embedQuery(text: string): Promise<unknown>;
	embedDocuments(texts: string[]): Promise<unknown>;
}

export function disableRetries(chatModel: object): void {
	// OpenAI's chat client has an inner client for each of that provider's two APIs.
	const { completions, responses } = asObject(chatModel);
	for (const client of [chatModel, completions, responses]) {
		const { caller } = asObject(client);
		if (isObject(caller)) caller.maxRetries = 0;
	}
}

/**
 * n8n supplies a proxy that logs every text and every whole vector into the execution. A copy of the client
 * has the same methods without the logging, and can outlive the execution.
 */
export function copyWithoutLogging(supplied: object): Embeddings {
	const fields = Object.getOwnPropertyDescriptors(supplied);
	const copy = Object.create(Object.getPrototypeOf(supplied) as object, fields) as Embeddings;
	return Object.assign(copy, { caller: new AsyncCaller({ maxRetries: 0, maxConcurrency: 4 }) });
}
