// A workflow's memory and its variables may each be in either of the two stores without a server.
import type { NodeContext } from '../parameters';
import type { Backend } from './backend';
import { fileBackend } from './file';
import { inProcessBackend } from './in-process';

export function localBackend(ctx: NodeContext, store: 'file' | 'inProcess'): Backend {
	const own = store === 'file' ? fileBackend : inProcessBackend;
	const other = store === 'file' ? inProcessBackend : fileBackend;
	return { ...own(ctx), otherVariableStore: () => other(ctx).variableStore('') };
}
