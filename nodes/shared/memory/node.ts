import type { INodeTypeDescription, ISupplyDataFunctions, SupplyData } from 'n8n-workflow';

import { ownNode } from '../host/internals';
import { credentialsFor } from '../stores/credentials';
import { SERVER_VERSIONS, VERSIONS } from './options';
import type { MemoryKind } from './settings';

const WINDOW_SUBTITLE =
	'($parameter.contextWindowLength == 1 ? "last turn" : "last " + $parameter.contextWindowLength + " turns")';
const SUMMARY_SUBTITLE = '"max " + $parameter.maxTokenLimit + " tokens"';

/** The Embeddings input is optional, because the editor draws two required inputs so close that their labels overlap. */
function input(type: 'ai_languageModel' | 'ai_embedding', displayName: string): string {
	const required = type === 'ai_languageModel';
	return JSON.stringify([{ type, displayName, required, maxConnections: 1 }]);
}

/**
 * The description that the four memory nodes share. `summarizes` is the code of an n8n expression. One model
 * input serves both the summary and the facts.
 */
function memoryNode(summarizes: string, versions: number[]) {
	const model = (label: string) => input('ai_languageModel', label);
	const ifFacts = (yes: string, no: string) => `($parameter.options?.facts ? ${yes} : ${no})`;
	const models = `(${summarizes} ? ${ifFacts(model('Model'), model('Summary Model'))} : ${ifFacts(model('Facts Model'), '[]')})`;
	const byMeaning = '$parameter.options?.recall && $parameter.options?.recallByMeaning';
	return {
		group: ['transform'],
		version: versions,
		defaultVersion: Math.max(...versions),
		subtitle: `={{ ${summarizes} ? ${SUMMARY_SUBTITLE} : ${WINDOW_SUBTITLE} }}`,
		inputs: `={{ ${models}.concat(${byMeaning} ? ${input('ai_embedding', 'Embeddings')} : []) }}`,
		outputs: ['ai_memory'],
		outputNames: ['Memory'],
	} satisfies Partial<INodeTypeDescription>;
}

/** A node with no server, and a choice of storage. */
export function bufferNode(strategy: MemoryKind['strategy']) {
	return memoryNode(String(strategy === 'summary'), VERSIONS);
}

/** A node with its own server, and a choice of strategy and of credential. */
export function serverNode(store: 'postgres' | 'redis') {
	return {
		...memoryNode('$parameter.strategy === "summary"', SERVER_VERSIONS),
		credentials: [
			...credentialsFor(store, 'authentication', 'standard'),
			...credentialsFor(`${store}Url`, 'authentication', 'url'),
		],
	} satisfies Partial<INodeTypeDescription>;
}

export function bufferKind(
	ctx: ISupplyDataFunctions,
	strategy: MemoryKind['strategy'],
): MemoryKind {
	return { store: ownNode(ctx).parameters.storage === 'file' ? 'file' : 'inProcess', strategy };
}

export function serverKind(ctx: ISupplyDataFunctions, store: 'postgres' | 'redis'): MemoryKind {
	const { authentication, strategy } = ownNode(ctx).parameters;
	return {
		store: authentication === 'url' ? `${store}Url` : store,
		strategy: strategy === 'summary' ? 'summary' : 'window',
	};
}

/** LangChain and the drivers load with the first chat, and not when n8n starts. */
export async function supply(
	ctx: ISupplyDataFunctions,
	itemIndex: number,
	kind: MemoryKind,
): Promise<SupplyData> {
	return await (await import('./supply')).supplyMemory(ctx, itemIndex, kind);
}
