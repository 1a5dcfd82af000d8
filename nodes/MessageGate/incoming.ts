import type { IExecuteFunctions, INodeExecutionData } from 'n8n-workflow';

import { arrive } from '../../core/features/gate/arrive';
import type { Departure } from '../../core/features/gate/burst';
import { arriveFromBusiness } from '../../core/features/gate/colleague';
import type { Arrival } from '../../core/features/gate/state';
import { awaitDeparture } from '../../core/features/gate/wait';
import { TooLargeError } from '../../core/util/size-limits';
import { isoOf } from '../../core/text/time';
import type { Scope } from '../../core/scope/scope';
import { failedItem } from '../shared/errors';
import { holdTurn, ticketsHeld } from '../shared/gate-turn';
import { asWords } from '../shared/host/prompt';
import { scopeFrom } from '../shared/memory/scope-input';
import { Exits } from './exits';
import { incomingOf, patienceOf, takeOverSecondsOf, withBurst } from './message';
import { colleaguesWords, NO_WORDS, pausedWords, stream } from './window';

type Outcome =
	| (Departure & { scope: Scope })
	| { exit: 'skipped'; reason: 'noText' | 'duplicate' | 'echo' | 'operator' }
	| { exit: 'failed'; item: INodeExecutionData };

/** Reads all that an item needs. An item without text needs no Session Key, and often has none. */
async function prepare(ctx: IExecuteFunctions, itemIndex: number) {
	const incoming = await incomingOf(ctx, itemIndex);
	if (!incoming) return undefined;
	const [patience, takeOverSeconds] = [
		patienceOf(ctx, itemIndex),
		takeOverSecondsOf(ctx, itemIndex),
	];
	return { itemIndex, incoming, patience, takeOverSeconds, scope: await scopeFrom(ctx, itemIndex) };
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
	const leave = (itemIndex: number, scope: Scope, departure: Departure) => {
		if (departure.exit === 'ready') holdTurn(ctx, scope, departure.ticket);
		outcomes[itemIndex] = { ...departure, scope };
	};
	const waiters = [];
	for (const { itemIndex, scope, incoming, patience, takeOverSeconds } of messages) {
		if (takeOverSeconds !== undefined) {
			// The name on this item is the business's own.
			const nameless = { ...scope, userName: undefined };
			const reason = await arriveFromBusiness(nameless, incoming, takeOverSeconds).catch(
				failing(itemIndex),
			);
			if (reason) outcomes[itemIndex] = { exit: 'skipped', reason };
			continue;
		}
		const entry = await arrive(scope, incoming).catch(failing(itemIndex));
		if (entry?.exit) leave(itemIndex, scope, entry);
		else if (entry) waiters.push({ itemIndex, scope, patience, entry });
	}
	// Once the execution is over, a burst must stay in the store for the user's next message.
	const over = new AbortController();
	ctx.onExecutionCancellation(() => over.abort());
	const waits = waiters.map(async ({ itemIndex, scope, patience, entry }) => {
		const waiting = { ...patience, own: () => ticketsHeld(ctx, scope.session) };
		const departure = await awaitDeparture(scope, entry, waiting, over.signal).catch(
			failing(itemIndex),
		);
		if (departure) leave(itemIndex, scope, departure);
	});
	await Promise.all(waits).finally(() => over.abort());
	return outcomes;
}

function startOf(burst: Arrival[]): number {
	return Math.min(...burst.map(({ at }) => at));
}

export async function passIncoming(ctx: IExecuteFunctions): Promise<INodeExecutionData[][]> {
	const exits = new Exits();
	for (const [index, outcome] of (await outcomesOf(ctx)).entries()) {
		const input: INodeExecutionData = ctx.getInputData()[index] ?? { json: {} };
		const own = asWords(input.json.output);
		const show = async (words: string) => {
			await stream(ctx, index, own ?? words);
			return { output: own === undefined ? words : input.json.output };
		};
		if (outcome.exit === 'ready') {
			// Otherwise the reply gate puts them before the answer.
			const words =
				ctx.isStreaming() && (await colleaguesWords(ctx, outcome.scope, startOf(outcome.burst)));
			if (words) await stream(ctx, index, words);
			exits.add('ready', index, withBurst(input, outcome.burst));
		} else if (outcome.exit === 'paused') {
			const { scope, burst, until } = outcome;
			const shown = await show(own ?? (await pausedWords(ctx, index, scope, startOf(burst))));
			exits.add('paused', index, withBurst(input, burst), { ...shown, pausedUntil: isoOf(until) });
		} else if (outcome.exit === 'skipped') {
			exits.add('skipped', index, input, { ...(await show(NO_WORDS)), reason: outcome.reason });
		} else {
			exits.add('skipped', index, outcome.item);
		}
	}
	return exits.all();
}
