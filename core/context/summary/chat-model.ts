import type { BaseLanguageModel } from '@langchain/core/language_models/base';

import { textOf } from '../../history/message';
import { normalize } from '../../history/normalize';
import { asObject } from '../../json';
import type { SummaryRequest } from './prompt';

export type SummaryModel = Pick<BaseLanguageModel<unknown>, 'invoke' | 'callbacks'>;

export async function askModel(model: SummaryModel, request: SummaryRequest): Promise<string> {
	const reply = await model.invoke(
		[
			{ role: 'system', content: request.instructions },
			{ role: 'user', content: request.input },
		],
		// Inherited callbacks would put this call's text into the agent's stream to the user.
		{ signal: request.signal, callbacks: [] },
	);
	const content = typeof reply === 'string' ? reply : asObject(reply).content;
	const text = textOf(normalize({ type: 'ai', content })?.content ?? '');
	return text.replace(/^\s*<think>[^]*?(?:<\/think>|$)/, '');
}
