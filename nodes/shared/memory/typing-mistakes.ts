// Expressions that n8n takes without complaint, though they cannot be what was meant.
import type { INode } from 'n8n-workflow';

import { asObject } from '../../../core/util/json';
import { asWarning } from '../errors';
import { strayBraceIn, unevaluatedCodeIn } from '../session-key/fixed-text';
import { messageFieldWarning } from '../session-key/message-fields';

/**
 * A prompt may contain braces or a "$" on purpose, so only an unmistakable expression counts as a mistake.
 */
function expressionInPrompt(label: string, raw: unknown) {
	const isTyped = typeof raw === 'string' && !raw.startsWith('=');
	return unevaluatedCodeIn(label, isTyped && /\{\{\s*\$.*?\}\}/s.exec(raw)?.[0]);
}

/**
 * These mistakes are warnings and not errors, because a workflow that has one still works, and its
 * conversations are already stored under the mistyped key.
 */
export function typingWarnings({ parameters }: INode): string[] {
	const options = asObject(parameters.options);
	const mistakes = [
		strayBraceIn('Session Key', parameters.sessionKey),
		strayBraceIn('Table Name', parameters.tableName),
		strayBraceIn('User Key', options.userKey),
		strayBraceIn('Namespace', options.namespace),
		strayBraceIn('Key Prefix', options.keyPrefix),
		unevaluatedCodeIn('Recall Query', options.recallQuery),
		unevaluatedCodeIn('User Name', options.userName),
		expressionInPrompt('Fact Instructions', options.factInstructions),
		expressionInPrompt('Summary Prompt', options.summaryPrompt),
	];
	const warnings = [
		...mistakes.map((mistake) => mistake && asWarning(mistake)),
		messageFieldWarning('Session Key', parameters.sessionKey),
		messageFieldWarning('User Key', options.userKey),
	];
	return warnings.filter((warning) => warning !== undefined);
}
