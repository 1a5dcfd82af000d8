import { ExpressionParser } from 'n8n-workflow';

import { MemoryError } from '../../../core/util/errors';
import { asObject } from '../../../core/util/json';

const EXPRESSION_CODE =
	/\{\{.*\}\}|\$(?:json|input|node|vars|env|execution|workflow|binary|today|now|fromAI)(?![a-z])|\$\(\s*['"`]|\$\{.+\}/is;

export function isExpression(raw: unknown): raw is string {
	return typeof raw === 'string' && raw.startsWith('=');
}

export function isFixed(raw: unknown): boolean {
	return !isExpression(raw) || !raw.includes('{{');
}

/** The text that n8n does not evaluate: all of a fixed value, or the parts outside an expression's braces. */
function plainTextOf(raw: string): string[] {
	if (!isExpression(raw)) return [raw];
	const chunks = ExpressionParser.splitExpression(raw.replace(/^=/, ''));
	return chunks.filter(({ type }) => type === 'text').map(({ text }) => text);
}

const asTyped = (raw: string) => raw.replace(/^=/, '').slice(0, 200);

/** Finds text that is plainly meant to be evaluated, and that n8n would not evaluate. */
export function unevaluatedCodeIn(label: string, raw: unknown): MemoryError | undefined {
	if (typeof raw !== 'string') return undefined;
	if (!plainTextOf(raw).some((text) => EXPRESSION_CODE.test(text))) return undefined;
	const isInFixedMode = !raw.startsWith('=');
	const steps = [
		...(isInFixedMode ? ['switch it from "Fixed" to "Expression"'] : []),
		...(isInFixedMode && raw.includes('{{') ? [] : ['put the code between {{ and }}']),
	];
	return new MemoryError(
		`${label} ${asTyped(raw)} is plain text, not an expression`,
		`It would be the same for every user. Hover over the ${label} field and ${steps.join(', and ')}.`,
	);
}

export function refuseUnevaluatedCode(label: string, raw: unknown): void {
	const mistake = unevaluatedCodeIn(label, raw);
	if (mistake) throw mistake;
}

const FIELD_PATH = /^[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)*$/;

/** The text of a field that has no expression, or empty text if it has one. */
function fixedTextOf(raw: unknown): string {
	return typeof raw === 'string' && isFixed(raw) ? asTyped(raw).trim() : '';
}

function sameForEveryMessage(label: string, text: string): MemoryError {
	const field = FIELD_PATH.test(text) ? text.replace(/^json\./, '') : 'chatInput';
	return new MemoryError(
		`${label} is the fixed text "${text}", so it would be the same for every message`,
		`Drag a field into ${label}, or switch it from "Fixed" to "Expression" and enter one, such as {{ $json.${field} }}.`,
	);
}

/** Refuses all fixed text, for a field that holds the customer's own words. */
export function refuseFixedText(label: string, raw: unknown): void {
	refuseUnevaluatedCode(label, raw);
	const text = fixedTextOf(raw);
	if (text) throw sameForEveryMessage(label, text);
}

/** For a field that allows fixed text, finds text that is only the name of one of the item's fields. */
export function fieldNameIn(
	label: string,
	raw: unknown,
	itemJson: () => unknown,
): MemoryError | undefined {
	const text = fixedTextOf(raw);
	if (!FIELD_PATH.test(text)) return undefined;
	let value = itemJson();
	for (const name of text.replace(/^json\./, '').split('.')) {
		if (!Object.hasOwn(asObject(value), name)) return undefined;
		value = asObject(value)[name];
	}
	return sameForEveryMessage(label, text);
}

/** The editor closes {{ by itself, so someone who types }} as well ends up with too many. */
export function strayBraceIn(label: string, raw: unknown): MemoryError | undefined {
	if (typeof raw !== 'string' || !/\{\{|\}\}/.test(raw)) return undefined;
	const text = plainTextOf(raw).join('');
	const unclosed = text.split('{').length - text.split('}').length;
	if (unclosed === 0) return undefined;
	return new MemoryError(
		`${label} ${asTyped(raw)} has a stray "${unclosed > 0 ? '{' : '}'}"`,
		'It would be stored as part of the key. Delete it. Anything that is already stored under that key is then no longer found.',
	);
}
