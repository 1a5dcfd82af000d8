import { ExpressionParser } from 'n8n-workflow';

import { MemoryError, messageOf } from '../../../core/util/errors';
import type { InputItem } from '../host/input-items';
import { fieldsAdvice, flawOfError, type Subject } from './advice';
import { isExpression, refuseUnevaluatedCode } from './fixed-text';
import { REFERENCE } from './message-fields';
import {
	absence,
	type Flaw,
	flaw,
	flawOfPart,
	flawOfText,
	flawOfWhole,
	identifies,
	isBlank,
} from './values';

const FROM_MODEL = /\$fromai|\$tool\b/i;

const OPTIONAL_PART = "If this part is meant to be optional, write {{ … ?? '' }}.";

const NO_IDENTIFYING_PART =
	"Every user for whom this happens would share one memory. An optional part, as with ?? '', works only beside one that always identifies the user.";

export function mentionsModel(parameters: unknown): boolean {
	return FROM_MODEL.test(JSON.stringify(parameters));
}

export function refusal(label: string, shown: unknown, { gave, fix }: Flaw): MemoryError {
	const expression = isExpression(shown) ? shown.slice(1) : (JSON.stringify(shown) ?? '');
	const subject = expression ? `${label} ${expression.slice(0, 200)}` : label;
	return new MemoryError(`${subject} gave ${gave}`, fix);
}

function attempt(evaluate: InputItem['evaluate'], template: string): unknown {
	try {
		return evaluate(template);
	} catch {
		return undefined;
	}
}

function isFromModel(template: string, input: InputItem, nodeUsesModel: boolean): boolean {
	if (FROM_MODEL.test(template)) return true;
	if (nodeUsesModel && /\$(raw)?parameter/i.test(template)) return true;
	const { model } = input;
	if (!model?.fields.some((field) => template.includes(field))) return false;
	return !Object.is(attempt(model.evaluate, template), attempt(input.evaluate, template));
}

interface Verdict {
	value: unknown;
	flaw?: Flaw;
	/** The value of each expression, if the template has more than one part. */
	parts?: unknown[];
}

function check(template: string, input: InputItem): Verdict {
	const chunks = ExpressionParser.splitExpression(template).filter(({ text }) => text !== '');
	const codes = chunks.filter(({ type }) => type === 'code').map(({ text }) => text);
	const evaluateCode = (code: string) => input.evaluate(`{{${code.replaceAll('}}', '\\}}')}}}`);
	const value = input.evaluate(template);

	// n8n turns a missing part into empty text, so each part is looked at by itself.
	const parts = chunks.length > 1 && codes.length > 0 ? codes.map(evaluateCode) : undefined;
	if (parts) {
		for (const [index, part] of parts.entries()) {
			const found = flawOfPart(part);
			if (!found) continue;
			const mayBeOptional = (part ?? null) === null && parts.length > 1;
			const fix = mayBeOptional ? `${found.fix} ${OPTIONAL_PART}` : found.fix;
			return { value, flaw: { ...found, fix, gave: `${found.gave} for {{${codes[index]}}}` } };
		}
		if (!parts.some(identifies)) {
			const why = parts.every(isBlank) ? 'all its parts are empty' : 'no part names a user';
			const found = parts.some(isBlank) ? absence : flaw;
			return { value, flaw: found(`"${String(value)}", because ${why}`, NO_IDENTIFYING_PART) };
		}
	}
	const sources = () => [
		...chunks.filter(({ type }) => type === 'text').map(({ text }) => text),
		...codes
			.flatMap((code) => code.match(REFERENCE) ?? [])
			.map((reference) => attempt(evaluateCode, reference)),
	];
	if (isBlank(value) && /\?\?|\|\|/.test(template)) {
		return { value, flaw: flaw('empty text', NO_IDENTIFYING_PART) };
	}
	return { value, parts, flaw: flawOfWhole(value) ?? flawOfText(String(value), sources) };
}

export interface Rules {
	/** What the value stands for, which decides the fields that an error suggests. */
	identifies?: Subject;
	/** Some parameter of the node comes from the model. */
	nodeUsesModel?: boolean;
	/** Which cases resolve to empty text without an error: an empty value, or a failing expression as well. */
	optional?: 'ifEmpty' | 'ifEmptyOrFailing';
	/** A template with a missing part also resolves to empty text. */
	allowsAbsentPart?: boolean;
}

function verdictOn(raw: unknown, input: InputItem, rules: Rules): Verdict {
	if (!isExpression(raw)) {
		return { value: raw, flaw: flawOfWhole(raw) ?? flawOfText(String(raw), () => [raw]) };
	}
	const template = raw.slice(1);
	if (isFromModel(template, input, rules.nodeUsesModel ?? false)) {
		const fix =
			"A user could talk the model into naming someone else. Take it from the trigger, as in {{ $('Trigger name').first().json.userId }}, and give no tool argument that field's name.";
		return { value: template, flaw: { gave: 'a value that the model supplied', fix } };
	}
	try {
		return check(template, input);
	} catch (error) {
		const value = rules.optional === 'ifEmptyOrFailing' ? undefined : template;
		return { value, flaw: flawOfError(messageOf(error)) };
	}
}

/**
 * Evaluates a parameter that decides whose data is used, and throws if its value is not safe as a key. The
 * result is empty only if the rules make the parameter optional.
 */
export function resolveText(
	label: string,
	raw: unknown,
	input: InputItem,
	rules: Rules = {},
): string {
	return resolve(label, raw, input, rules).text;
}

/** As `resolveText`, with the values that the text was made of, or why it is empty. */
export function resolve(
	label: string,
	raw: unknown,
	input: InputItem,
	rules: Rules,
): { text: string; parts?: unknown[]; absent?: Flaw; isUndefined?: boolean } {
	refuseUnevaluatedCode(label, raw);
	const { value, parts, flaw: found } = verdictOn(raw, input, rules);
	if (rules.optional && isBlank(value ?? '')) return { text: '', isUndefined: value === undefined };
	if (!found) return { text: String(value), parts };
	if (rules.allowsAbsentPart && found.isAbsence) return { text: '', absent: found };
	const fix = found.needsField
		? `${found.fix} ${fieldsAdvice(input.json, rules.identifies)}`
		: found.fix;
	throw refusal(label, raw, { ...found, fix });
}
