import type { ISupplyDataFunctions } from 'n8n-workflow';

import type { Embedder } from '../../../core/runtime/embedder';
import { MemoryError } from '../../../core/util/errors';
import { asObject } from '../../../core/util/json';
import { copyWithoutLogging, type Embeddings } from '../host/model-clients';
import { modelIdOf, modelNodeOn, redactApiKey } from './model-input';
import { countUsage, type RecordUsage } from './model-usage';

/** The fields in which LangChain's clients name their model. */
const MODEL_FIELDS = [
	'model',
	'modelName',
	'dimensions',
	'azureOpenAIApiDeploymentName',
	'endpointUrl',
	'pref',
];

/** The node on the Embeddings input, set up only when it is needed. */
export function embedderOf(
	ctx: ISupplyDataFunctions,
	onUsage?: RecordUsage,
): Embedder & { id: string } {
	const node = modelNodeOn(ctx, 'ai_embedding');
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
			.then((data) => copyWithoutLogging(data as object)));
	const ask = async (texts: string[], request: (embeddings: Embeddings) => Promise<unknown>) => {
		const embeddings = await model();
		const vectors = await request(embeddings).catch((error: unknown) => {
			throw redactApiKey(error, embeddings);
		});
		onUsage?.('embeddings', await countUsage(texts));
		return vectors;
	};
	return {
		id: modelIdOf(ctx, node),
		async describe() {
			const fields = asObject(await model());
			return JSON.stringify([node.type, ...MODEL_FIELDS.map((name) => fields[name])]);
		},
		embedQuestion: (text) => ask([text], (embeddings) => embeddings.embedQuery(text)),
		embedPassages: (texts) => ask(texts, (embeddings) => embeddings.embedDocuments(texts)),
	};
}
