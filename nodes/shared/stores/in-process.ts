import { ProcessCache } from '../../../core/storage/in-process/cache';
import { inProcessChatStore } from '../../../core/storage/in-process/store';
import { inProcessVariableStore } from '../../../core/storage/in-process/variables';
import { MemoryError } from '../../../core/util/errors';
import type { NodeContext } from '../parameters';
import type { Backend } from './backend';
import { ownerOf, queueModeWarning } from './local';

let cache: ProcessCache | undefined;

function openCache(): ProcessCache {
	const megabytes = Number(process.env.N8N_SESSION_MEMORY_MAX_MB || 256);
	if (!(megabytes >= 1 && megabytes < Infinity)) {
		throw new MemoryError(
			'N8N_SESSION_MEMORY_MAX_MB is not a number of megabytes',
			'Set it to a number such as 256, and restart n8n.',
		);
	}
	return new ProcessCache(Math.floor(megabytes * 2 ** 20));
}

export function inProcessBackend(ctx: NodeContext): Backend {
	const shared = (cache ??= openCache());
	const owner = ownerOf(ctx);
	return {
		chatStore: () => inProcessChatStore(shared, owner),
		variableStore: () => inProcessVariableStore(shared, owner),
		warning: queueModeWarning('what is kept in process'),
	};
}
