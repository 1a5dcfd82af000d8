import type { IDataObject, IExecuteFunctions, INodeExecutionData } from 'n8n-workflow';

import { checkFileSize } from '../../core/features/variables/limits';
import type {
	Assignment,
	FileValue,
	Variable,
	Variables,
} from '../../core/features/variables/variables';
import { MemoryError } from '../../core/util/errors';
import { asArray, asObject, type JsonObject } from '../../core/util/json';
import { SIZE_LIMITS, withinLimit } from '../../core/util/size-limits';
import { MAX_SECONDS, oneOf, readSizedParameter, wholeNumber } from '../shared/parameters';

export const OPERATION_NAMES = ['set', 'get', 'getAll', 'increment', 'delete', 'clear'] as const;

type Operation = (
	ctx: IExecuteFunctions,
	itemIndex: number,
	variables: Variables,
) => Promise<INodeExecutionData>;

function asName(given: unknown): string {
	return typeof given === 'string' || typeof given === 'number' ? String(given) : '';
}

function asTtl(given: unknown): number {
	return wholeNumber(given ?? 0, { label: 'Time to Live', max: MAX_SECONDS });
}

async function readFile(ctx: IExecuteFunctions, itemIndex: number, name: string, field: unknown) {
	const property = asName(withinLimit('Value', field, SIZE_LIMITS.other)).trim() || 'data';
	const file = ctx.getInputData()[itemIndex]?.binary?.[property];
	if (!file) {
		throw new MemoryError(
			`The input item has no file in the binary field "${property.slice(0, 60)}"`,
			'Set Value to the name of the binary field, as the input panel shows it under Binary.',
		);
	}
	// n8n may keep the file on disk, where a huge one can be refused without loading it.
	if (file.id) checkFileSize(name, (await ctx.helpers.getBinaryMetadata(file.id)).fileSize);
	const bytes = await ctx.helpers.getBinaryDataBuffer(itemIndex, property);
	return { bytes, fileName: file.fileName, mimeType: file.mimeType } satisfies FileValue;
}

async function toAssignment(
	ctx: IExecuteFunctions,
	itemIndex: number,
	fields: JsonObject,
): Promise<Assignment> {
	const common = { name: asName(fields.name), ttlSeconds: asTtl(fields.ttl) };
	const type = oneOf(fields.valueType, 'Type', ['string', 'number', 'boolean', 'json', 'file']);
	if (type !== 'file') return { ...common, type, value: fields.value };
	return { ...common, type, value: await readFile(ctx, itemIndex, common.name, fields.value) };
}

function found({ name, value, expiresAt }: Variable): IDataObject {
	const expiry = expiresAt ? new Date(expiresAt).toISOString() : null;
	return { name, value: value as IDataObject[string], found: true, expiresAt: expiry };
}

function byName(variables: Variable[]): IDataObject {
	return Object.fromEntries(
		variables.map(({ name, value }) => [name, value as IDataObject[string]]),
	);
}

export const OPERATIONS: Record<(typeof OPERATION_NAMES)[number], Operation> = {
	async set(ctx, itemIndex, variables) {
		const first = Object.fromEntries(
			['name', 'valueType', 'value', 'ttl'].map((field) => [
				field,
				ctx.getNodeParameter(field, itemIndex),
			]),
		);
		const more = asArray(ctx.getNodeParameter('moreVariables.values', itemIndex, [])).map(asObject);
		const assignments = [first, ...more].map((fields) => toAssignment(ctx, itemIndex, fields));
		const stored = await variables.set(await Promise.all(assignments));
		const all = more.length > 0 && { variables: byName(stored) };
		return { json: { ...stored.map(found)[0], ...all } };
	},

	async get(ctx, itemIndex, variables) {
		const name = asName(ctx.getNodeParameter('name', itemIndex));
		const variable = await variables.get(name);
		if (!variable) {
			const value = readSizedParameter(ctx, 'options.defaultValue', itemIndex, null) ?? null;
			return { json: { name, value, found: false, expiresAt: null } };
		}
		if (!variable.file) return { json: found(variable) };
		const { fileName, mimeType } = variable.value as Omit<FileValue, 'bytes'>;
		const field =
			asName(readSizedParameter(ctx, 'options.binaryPropertyName', itemIndex, '')) || 'data';
		const file = await ctx.helpers.prepareBinaryData(variable.file, fileName, mimeType);
		return { json: found(variable), binary: { [field]: file } };
	},

	async getAll(_ctx, _itemIndex, variables) {
		return { json: { variables: byName(await variables.getAll()) } };
	},

	async increment(ctx, itemIndex, variables) {
		const name = readSizedParameter(ctx, 'name', itemIndex);
		const amount = readSizedParameter(ctx, 'amount', itemIndex);
		const ttl = readSizedParameter(ctx, 'ttl', itemIndex);
		return { json: found(await variables.increment(asName(name), amount, asTtl(ttl))) };
	},

	async delete(ctx, itemIndex, variables) {
		const name = asName(ctx.getNodeParameter('name', itemIndex));
		return { json: { name, found: await variables.delete(name) } };
	},

	async clear(_ctx, _itemIndex, variables) {
		await variables.clear();
		return { json: { cleared: true } };
	},
};
