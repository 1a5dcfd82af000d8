import { type INodeProperties, NodeHelpers } from 'n8n-workflow';

import { MemoryError } from '../../core/util/errors';
import { SIZE_LIMITS, type SizeLimit, withinLimit } from '../../core/util/size-limits';
import { readParameter } from './host/input-items';
import { type NodeContext, ownNode } from './host/internals';
import { MAX_NUMBER, type NumberField } from './number-field';

export type { NodeContext };
export { MAX_SECONDS } from './number-field';

/** The parameters whose size limit is larger than the default. */
const LARGER_LIMITS: Record<string, SizeLimit> = {
	text: SIZE_LIMITS.message,
	'options.recallQuery': SIZE_LIMITS.message,
	'options.defaultValue': SIZE_LIMITS.message,
};

/** "options.factId" is "Fact ID" in the editor. */
function labelOf(name: string): string {
	const words = name.slice(name.lastIndexOf('.') + 1).replace(/(?<=[a-z])(?=[A-Z])/g, ' ');
	return words.replace(/^./, (first) => first.toUpperCase()).replace(/\bId$/, 'ID');
}

/** A parameter's value, refused before any work is done on it if it is too large. */
export function readSizedParameter(
	ctx: NodeContext,
	name: string,
	itemIndex: number,
	fallback?: unknown,
	limit = LARGER_LIMITS[name] ?? SIZE_LIMITS.other,
): unknown {
	return withinLimit(labelOf(name), readParameter(ctx, name, itemIndex, fallback), limit);
}

/**
 * The default that the node's version declares for an option. n8n fills in the defaults of other parameters,
 * but an option that was never added has no value.
 */
export function declaredDefault(ctx: NodeContext, declarations: INodeProperties[]): unknown {
	const declared = declarations.find((option) =>
		NodeHelpers.displayParameter({}, option, ownNode(ctx), null),
	);
	return (declared ?? declarations.at(-1))?.default;
}

export interface NumberRule {
	name: string;
	label: string;
	fallback: number;
	min?: number;
	max?: number;
}

type Bounds = Omit<NumberRule, 'name' | 'fallback'>;

/**
 * Validates a number at run time, because an expression bypasses the editor's checks and often returns a
 * number as text.
 */
export function numberWithin(given: unknown, rule: Bounds): number {
	const { label, min = 0, max = MAX_NUMBER } = rule;
	withinLimit(label, given, SIZE_LIMITS.other);
	const value = typeof given === 'string' && given.trim() ? Number(given) : given;
	if (typeof value === 'number' && value >= min && value <= max) return value;
	throw new MemoryError(
		`${label} is ${JSON.stringify(given)?.slice(0, 60) ?? 'undefined'}`,
		`Set it to a number from ${min} to ${max}.`,
	);
}

export function wholeNumber(given: unknown, rule: Bounds): number {
	return Math.ceil(numberWithin(given, rule));
}

export function readNumber(ctx: NodeContext, itemIndex: number, rule: NumberRule): number {
	return wholeNumber(readParameter(ctx, rule.name, itemIndex, rule.fallback), rule);
}

/**
 * Reads a number with its field's label, default and bounds. `parent` is the collection that contains the
 * field.
 */
export function readField(
	ctx: NodeContext,
	itemIndex: number,
	{ name, displayName: label, default: fallback, typeOptions }: NumberField,
	parent?: 'options',
): number {
	const { minValue: min, maxValue: max } = typeOptions;
	const path = parent ? `${parent}.${name}` : name;
	return readNumber(ctx, itemIndex, { name: path, label, fallback, min, max });
}

export function oneOf<T extends string>(given: unknown, label: string, choices: readonly T[]): T {
	const choice = choices.find((candidate) => candidate === given);
	if (choice) return choice;
	throw new MemoryError(
		`${label} is "${String(given).slice(0, 60)}"`,
		`Set it to one of: ${choices.join(', ')}.`,
	);
}
