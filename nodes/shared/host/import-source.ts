// What Import is given. The memory node asks too, because an export names its own conversations and needs no key.
import { isExportItem, isUserExport } from '../../../core/operations/transfer/recognise';
import type { InputItem } from './input-items';

const DEFAULT_MESSAGES = '={{ $json.messages }}';

/** Export All puts its mark first. Export User's output has this field, which no row of messages has. */
const EXPORT_AS_TEXT =
	/^[\s[]*\{\s*"sessionMemoryExport"|^[\s[]*\{\s*"userKey"[^]*"mergedKeys"\s*:/;

export function isExport(value: unknown): boolean {
	if (typeof value === 'string') return EXPORT_AS_TEXT.test(value);
	const [first] = [value].flat();
	return isExportItem(first) || isUserExport(first);
}

/** Whether Messages stands for the whole input item, and that is an export. It is then taken without an expression. */
export function takesWholeItem(raw: unknown = DEFAULT_MESSAGES, { json }: InputItem): boolean {
	const isWhole =
		typeof raw === 'string' && /^=\{\{\s*\$json(\.messages)?\s*\}\}$/.test(raw.trim());
	return isWhole && isExport(json);
}

export function importsExport(raw: unknown = DEFAULT_MESSAGES, input: InputItem): boolean {
	if (takesWholeItem(raw, input)) return true;
	const isExpression = typeof raw === 'string' && raw.startsWith('=');
	return isExport(isExpression ? input.evaluate(raw.slice(1)) : raw);
}
