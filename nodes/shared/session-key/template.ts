import { ExpressionParser } from 'n8n-workflow';

import { MemoryError, messageOf } from '../../../core/errors';
import type { Frame } from './frame';
import { type Flaw, flaw, flawOfPart, flawOfText, flawOfWhole, identifies } from './values';

const FROM_MODEL = /\$fromai|\$tool\b/i;

/** A path into the input, such as $json.user?.name or $('Trigger').first().json['id']. */
const REFERENCE =
	/\$\w*(?:\((?:'[^']*'|"[^"]*")?\))?(?:\??\.[\p{L}\p{N}_$]+(?:\(\)|(?![\p{L}\p{N}_$(]))|(?:\?\.)?\[(?:'[^']*'|"[^"]*"|\d+)\])*/gu;

export function isExpression(raw: unknown): raw is string {
	return typeof raw === 'string' && raw.startsWith('=');
}

export function isFixed(raw: unknown): boolean {
	return !isExpression(raw) || !raw.includes('{{');
}

export function mentionsModel(parameters: unknown): boolean {
	return FROM_MODEL.test(JSON.stringify(parameters));
}

export function refusal(label: string, shown: unknown, { gave, fix }: Flaw): MemoryError {
	const expression = isExpression(shown) ? shown.slice(1) : (JSON.stringify(shown) ?? '');
	return new MemoryError(`${label} ${expression.slice(0, 200)} gave ${gave}`, fix);
}

function attempt(evaluate: Frame['evaluate'], template: string): unknown {
	try {
		return evaluate(template);
	} catch {
		return undefined;
	}
}

function isFromModel(template: string, frame: Frame, nodeUsesModel: boolean): boolean {
	if (FROM_MODEL.test(template)) return true;
	if (nodeUsesModel && /\$(raw)?parameter/i.test(template)) return true;
	const { model } = frame;
	if (!model?.fields.some((field) => template.includes(field))) return false;
	return !Object.is(attempt(model.evaluate, template), attempt(frame.evaluate, template));
}

function check(template: string, frame: Frame): { value: unknown; flaw?: Flaw } {
	const chunks = ExpressionParser.splitExpression(template).filter(({ text }) => text !== '');
	const codes = chunks.filter(({ type }) => type === 'code').map(({ text }) => text);
	const evaluateCode = (code: string) => frame.evaluate(`{{${code.replaceAll('}}', '\\}}')}}}`);
	const value = frame.evaluate(template);

	// n8n turns a missing part into empty text, so each part is looked at by itself.
	if (chunks.length > 1 && codes.length > 0) {
		const parts = codes.map(evaluateCode);
		for (const [index, part] of parts.entries()) {
			const found = flawOfPart(part);
			if (found)
				return { value, flaw: { ...found, gave: `${found.gave} for {{${codes[index]}}}` } };
		}
		if (!parts.some(identifies)) {
			return { value, flaw: flaw(`"${String(value)}", because all its parts are empty`) };
		}
	}
	const sources = () => [
		...chunks.filter(({ type }) => type === 'text').map(({ text }) => text),
		...codes
			.flatMap((code) => code.match(REFERENCE) ?? [])
			.map((reference) => attempt(evaluateCode, reference)),
	];
	return { value, flaw: flawOfWhole(value) ?? flawOfText(String(value), sources) };
}

/** The text of a parameter that decides whose data is used, or a refusal that says why not. */
export function resolveText(
	label: string,
	raw: unknown,
	frame: Frame,
	nodeUsesModel = false,
): string {
	if (!isExpression(raw)) {
		const found = flawOfWhole(raw) ?? flawOfText(String(raw), () => [raw]);
		if (found) throw refusal(label, raw, found);
		return String(raw);
	}
	const template = raw.slice(1);
	if (isFromModel(template, frame, nodeUsesModel)) {
		throw refusal(label, raw, {
			gave: 'a value that the model supplied',
			fix: "A user could talk the model into naming someone else. Take it from the trigger, as in {{ $('Trigger name').first().json.userId }}, and give no tool argument that field's name.",
		});
	}
	let result: ReturnType<typeof check>;
	try {
		result = check(template, frame);
	} catch (error) {
		result = { value: undefined, flaw: flaw(`the error "${messageOf(error)}"`) };
	}
	if (result.flaw) throw refusal(label, raw, result.flaw);
	return String(result.value);
}
