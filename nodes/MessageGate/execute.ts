import type { IExecuteFunctions, INodeExecutionData } from 'n8n-workflow';

import { arrive, awaitDeparture, type Departure } from '../../core/gate/gate';
import { TooLargeError } from '../../core/limits';
import { failedItem } from '../shared/errors';
import { holdTurn } from '../shared/gate-turn';
import { scopeFrom } from '../shared/memory/scope-input';
import { burstFields, incomingOf, patienceOf } from './message';

type Outcome =
	Departure | { exit: 'skipped'; reason: 'noText' } | { exit: 'failed'; item: INodeExecutionData };

/** Reads all that an item needs. An item without text needs no Session Key, and often has none. */
async function prepare(ctx: IExecuteFunctions, itemIndex: number) {
	const incoming = incomingOf(ctx, itemIndex);
	if (!incoming) return undefined;
	const patience = patienceOf(ctx, itemIndex);
	return { itemIndex, incoming, patience, scope: await scopeFrom(ctx, itemIndex) };
}

async function outcomesOf(ctx: IExecuteFunctions): Promise<Outcome[]> {
	const outcomes = ctx.getInputData().map((): Outcome => ({ exit: 'skipped', reason: 'noText' }));
	const failing = (itemIndex: number) => (error: unknown) => {
		// Ending the execution would lose the messages that came with an oversized one.
		const item =
			error instanceof TooLargeError && outcomes.length > 1
				? { json: { error: `${error.message}. ${error.fix}` }, pairedItem: { item: itemIndex } }
				: failedItem(ctx, error, itemIndex);
		outcomes[itemIndex] = { exit: 'failed', item };
	};

	// No message is taken in before all are known to be good, and none waits before all are in.
	const messages = [];
	for (const itemIndex of outcomes.keys()) {
		const message = await prepare(ctx, itemIndex).catch(failing(itemIndex));
		if (message) messages.push(message);
	}
	const arrivals = [];
	for (const message of messages) {
		const entry = await arrive(message.scope, message.incoming).catch(failing(message.itemIndex));
		if (entry) arrivals.push({ ...message, entry });
	}
	// Once the execution is over, a burst must stay in the store for the user's next message.
	const over = new AbortController();
	ctx.onExecutionCancellation(() => over.abort());
	const waits = arrivals.map(async ({ itemIndex, scope, patience, entry }) => {
		const departure = entry.exit
			? entry
			: await awaitDeparture(scope, entry, patience, over.signal).catch(failing(itemIndex));
		if (departure?.exit === 'ready') holdTurn(ctx, scope, departure.ticket);
		if (departure) outcomes[itemIndex] = departure;
	});
	await Promise.all(waits).finally(() => over.abort());
	return outcomes;
}

export async function execute(ctx: IExecuteFunctions): Promise<INodeExecutionData[][]> {
	const ready: INodeExecutionData[] = [];
	const paused: INodeExecutionData[] = [];
	const skipped: INodeExecutionData[] = [];
	for (const [item, outcome] of (await outcomesOf(ctx)).entries()) {
		const input = ctx.getInputData()[item] ?? { json: {} };
		const inputWith = (fields: object) => ({
			...input,
			json: { ...input.json, ...fields },
			pairedItem: { item },
		});
		if (outcome.exit === 'ready') {
			ready.push(inputWith(burstFields(outcome.burst, input)));
		} else if (outcome.exit === 'paused') {
			const pausedUntil = new Date(outcome.until).toISOString();
			paused.push(inputWith({ ...burstFields(outcome.burst, input), pausedUntil }));
		} else if (outcome.exit === 'skipped') {
			skipped.push(inputWith({ reason: outcome.reason }));
		} else {
			skipped.push(outcome.item);
		}
	}
	return [ready, paused, skipped];
}
