import { MemoryError } from '../../../core/util/errors';
import type { Observer } from '../../../core/runtime/observer';
import type { Scope } from '../../../core/scope/scope';
import { addHint } from '../errors';
import type { NodeContext } from '../host/internals';
import type { Backend } from '../stores/backend';
import type { StoreName } from '../stores/descriptors';

/** What a main-flow node needs of the memory node that it is wired to. */
export interface Wired {
	scope: Scope;
	store: StoreName;
	backend: Backend;
	/** The Namespace option, and not the one that a Chat Trigger's sessions get from the node's name. */
	ownNamespace: string;
}

const wiring = new WeakMap<object, Wired>();

export function offerToMainFlow(memory: object, wired: Wired): void {
	wiring.set(memory, wired);
}

const hinted = new WeakMap<object, Set<string>>();

/** A main-flow node's output is its own log, so only warnings are shown. */
function observerOf(ctx: NodeContext): Observer {
	const shown = hinted.get(ctx) ?? new Set<string>();
	hinted.set(ctx, shown);
	return {
		step: (_action, work) => work(() => {}),
		warn(message) {
			if (!shown.has(message)) addHint(ctx, message);
			shown.add(message);
		},
	};
}

/** For what n8n gave a node on its Memory input. */
export function wiringOf(memory: unknown): Wired {
	const wired = memory instanceof Object ? wiring.get(memory) : undefined;
	if (wired) return wired;
	throw new MemoryError(
		'The connected memory is not one of this package',
		"Connect the agent's Window Buffer Memory, Summary Buffer Memory, Postgres Memory or Redis Memory. n8n's own memory nodes do not work here.",
	);
}

/** Asks the memory on the node's input for one item. */
export async function wiredMemory(ctx: NodeContext, itemIndex: number): Promise<Wired> {
	const wired = wiringOf(await ctx.getInputConnectionData('ai_memory', itemIndex));
	const observer = observerOf(ctx);
	if (wired.backend.warning) observer.warn(wired.backend.warning);
	return { ...wired, scope: { ...wired.scope, observer } };
}

export async function scopeFrom(ctx: NodeContext, itemIndex: number): Promise<Scope> {
	return (await wiredMemory(ctx, itemIndex)).scope;
}
