import {
	type IExecuteFunctions,
	type INode,
	type INodeExecutionData,
	NodeOperationError,
} from 'n8n-workflow';

import { MemoryError, messageOf } from '../../core/util/errors';
import type { NodeContext } from './host/internals';

export function toNodeError(
	node: INode,
	error: unknown,
	options: { itemIndex?: number; functionality?: 'configuration-node' },
): NodeOperationError {
	const described =
		error instanceof Error && 'description' in error ? error.description : undefined;
	const description = error instanceof MemoryError ? error.fix : described;
	return new NodeOperationError(node, messageOf(error), {
		...options,
		description: typeof description === 'string' ? description : undefined,
	});
}

/** Throws the error, or with Continue On Fail returns an item that describes it. */
export function failedItem(
	ctx: IExecuteFunctions,
	error: unknown,
	itemIndex: number,
): INodeExecutionData {
	const failure = toNodeError(ctx.getNode(), error, { itemIndex });
	if (!ctx.continueOnFail()) throw failure;
	const message = messageOf(error) + (failure.description ? `. ${failure.description}` : '');
	return { json: { error: message }, pairedItem: { item: itemIndex } };
}

export function asWarning({ message, fix }: MemoryError): string {
	return `${message}. ${fix}`;
}

export function addHint(
	ctx: NodeContext,
	message: string,
	type: 'warning' | 'info' = 'warning',
): void {
	// Hints are rendered as HTML, and may quote a key or a model's error.
	const html = message.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`);
	ctx.addExecutionHints({ message: html, type, location: 'outputPane' });
}
