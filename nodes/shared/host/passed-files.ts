// Which files the calling agent passes to its model, by the rules of n8n's own agent.
import type { PassedFiles } from '../../../core/features/files/show';
import { asObject } from '../../../core/util/json';
import { isAgent } from './caller';
import { callerOf, type NodeContext } from './internals';
import { nodesBehind } from './wiring';

const TAKES_LANGCHAIN_FILE = /\.lmChat(?:Anthropic|GoogleGemini|GoogleVertex)$/;

/** With a fallback model or a model selector, it is known only if all the models take the same form. */
function pdfFormOf(ctx: NodeContext): PassedFiles['pdf'] {
	const models = nodesBehind(ctx, callerOf(ctx).name, 'ai_languageModel');
	const forms = models.map(({ type, typeVersion, parameters }) => {
		if (TAKES_LANGCHAIN_FILE.test(type)) return 'langChain';
		const usesResponses = typeVersion >= 1.3 && (parameters?.responsesApiEnabled ?? true) === true;
		return type.endsWith('.lmChatOpenAi') && usesResponses ? 'openAiResponses' : undefined;
	});
	return new Set(forms).size === 1 ? forms[0] : undefined;
}

/** An option that is an expression counts as off, since a model may refuse what it was not meant to get. */
export function passedFilesOf(ctx: NodeContext): PassedFiles | undefined {
	const caller = callerOf(ctx);
	if (!isAgent(caller)) return undefined;
	const options = asObject(caller.parameters.options);
	const images = (options.passthroughBinaryImages ?? true) === true;
	const pdfs = options.passthroughBinaryPdfs === true;
	return { images, text: images || pdfs, pdf: pdfs ? pdfFormOf(ctx) : undefined };
}
