// Expressions that n8n takes without complaint, though they cannot be what was meant.
import type { INode } from 'n8n-workflow';

import { asObject } from '../../../core/util/json';
import { asWarning } from '../errors';
import { strayBraceIn, unevaluatedCodeIn } from '../session-key/fixed-text';

/** A prompt may well hold braces or a "$", so only an unmistakable expression counts there. */
function expressionInPrompt(label: string, raw: unknown) {
	const isTyped = typeof raw === 'string' && !raw.startsWith('=');
	return unevaluatedCodeIn(label, isTyped && /\{\{\s*\$.*?\}\}/s.exec(raw)?.[0]);
}

/**
 * Gives warnings. From version 1.2 on, a mistake in a key or in Recall Query is refused instead. An older
 * node keeps running, since its conversations are stored under the mistyped key.
 */
export function checkTyping({ typeVersion, parameters }: INode): string[] {
	const options = asObject(parameters.options);
	const grave = [
		strayBraceIn('Session Key', parameters.sessionKey),
		strayBraceIn('Table Name', parameters.tableName),
		strayBraceIn('User Key', options.userKey),
		strayBraceIn('Namespace', options.namespace),
		strayBraceIn('Key Prefix', options.keyPrefix),
		unevaluatedCodeIn('Recall Query', options.recallQuery),
	].filter((mistake) => mistake !== undefined);
	if (grave[0] && typeVersion >= 1.2) throw grave[0];
	return [
		...grave,
		unevaluatedCodeIn('User Name', options.userName),
		expressionInPrompt('Fact Instructions', options.factInstructions),
		expressionInPrompt('Summary Prompt', options.summaryPrompt),
	].flatMap((mistake) => (mistake ? asWarning(mistake) : []));
}
