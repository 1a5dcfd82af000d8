import type { FactsModel } from '../../../core/features/facts/learn';
import type { Observer } from '../../../core/runtime/observer';
import type { Scope } from '../../../core/scope/scope';
import { MemoryError } from '../../../core/util/errors';
import { addHint } from '../errors';
import type { NodeContext } from '../host/internals';
import type { Backend } from '../stores/backend';
import type { StoreName } from '../stores/descriptors';

/** What a main-flow node needs of the memory node that it is wired to. */
export interface WiredMemory {
	scope: Scope;
	store: StoreName;
	backend: Backend;
	/** The Namespace option. It is empty if the namespace comes from the node's name. */
	ownNamespace: string;
	/** What is wrong with how the node that asked is wired. */
	wiringWarnings: string[];
	/** Undefined when Learn Facts is off. */
	factsModel(): FactsModel | undefined;
}

const wiring = new WeakMap<object, WiredMemory>();

export function registerWiring(memory: object, wired: WiredMemory): void {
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

/**
 * Looks up the object that n8n supplied on a node's Memory input, and refuses a memory from another package.
 */
export function wiringOf(memory: unknown): WiredMemory {
	const wired = memory instanceof Object ? wiring.get(memory) : undefined;
	if (wired) return wired;
	throw new MemoryError(
		'The connected memory is not one of this package',
		"Connect the agent's Window Buffer Memory, Summary Buffer Memory, Postgres Memory or Redis Memory. n8n's own memory nodes do not work here.",
	);
}

/** Asks the memory on the node's input for one item. */
export async function openWiredMemory(ctx: NodeContext, itemIndex: number): Promise<WiredMemory> {
	const wired = wiringOf(await ctx.getInputConnectionData('ai_memory', itemIndex));
	const observer = observerOf(ctx);
	if (wired.backend.warning) observer.warn(wired.backend.warning);
	for (const warning of wired.wiringWarnings) observer.warn(warning);
	return { ...wired, scope: { ...wired.scope, observer } };
}

export async function openWiredScope(ctx: NodeContext, itemIndex: number): Promise<Scope> {
	return (await openWiredMemory(ctx, itemIndex)).scope;
}
