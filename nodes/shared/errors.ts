import { type INode, NodeOperationError } from 'n8n-workflow';

import { MemoryError, messageOf } from '../../core/errors';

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
