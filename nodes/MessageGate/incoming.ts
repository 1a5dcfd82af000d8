import type { IExecuteFunctions, INodeExecutionData } from 'n8n-workflow';

import { arrive } from '../../core/features/gate/arrive';
import type { Departure } from '../../core/features/gate/burst';
import { arriveFromBusiness } from '../../core/features/gate/colleague';
import { awaitDeparture } from '../../core/features/gate/wait';
import type { Scope } from '../../core/scope/scope';
import { isoOf } from '../../core/text/time';
import { TooLargeError } from '../../core/util/size-limits';
import { failedItem } from '../shared/errors';
import { holdTicket, ticketsHeld } from '../shared/gate-turn';
import { nonBlankText } from '../shared/host/prompt';
import { openWiredScope } from '../shared/memory/scope-input';
import { Exits } from './exits';
import { readIncoming, readTakeOverSeconds, readWaitTimes, withBurst } from './message';
import { afterQueue, checkQueue } from './queue';
import { NO_REPLY_TEXT, stream, takePausedOutput, takeUnseenReplies } from './window';

type Outcome =
	| (Departure & { scope: Scope; ownToken?: string })
	| { exit: 'skipped'; reason: 'noText' | 'duplicate' | 'echo' | 'edited' | 'operator' }
	| { exit: 'failed'; item: INodeExecutionData };

/**
 * Reads an item's parameters. An item without text is skipped before its Session Key is read, because it
 * often has none.
 */
async function readItem(ctx: IExecuteFunctions, itemIndex: number) {
	const incoming = await readIncoming(ctx, itemIndex);
	if (!incoming) return undefined;
	const waitTimes = readWaitTimes(ctx, itemIndex);
	const takeOverSeconds = readTakeOverSeconds(ctx, itemIndex);
	return {
		itemIndex,
		incoming,
		waitTimes,
		takeOverSeconds,
		scope: await openWiredScope(ctx, itemIndex),
	};
}

async function admitAndWait(ctx: IExecuteFunctions): Promise<Outcome[]> {
	const outcomes = ctx.getInputData().map((): Outcome => ({ exit: 'skipped', reason: 'noText' }));
	const recordFailure = (itemIndex: number) => (error: unknown) => {
		// Ending the execution would lose the messages that came with an oversized one.
		const item =
			error instanceof TooLargeError && outcomes.length > 1
				? { json: { error: `${error.message}. ${error.fix}` }, pairedItem: { item: itemIndex } }
				: failedItem(ctx, error, itemIndex);
		outcomes[itemIndex] = { exit: 'failed', item };
	};

	const queuedMs = checkQueue(ctx);

	// All items are validated before any is stored, and all are stored before any starts to wait.
	const messages = [];
	for (const itemIndex of outcomes.keys()) {
		const message = await readItem(ctx, itemIndex).catch(recordFailure(itemIndex));
		if (message) messages.push(message);
	}
	const leave = (itemIndex: number, scope: Scope, departure: Departure, ownToken?: string) => {
		if (departure.exit === 'ready') holdTicket(ctx, scope, departure.ticket);
		outcomes[itemIndex] = { ...departure, scope, ownToken };
	};
	const waiters = [];
	for (const { itemIndex, scope, incoming, waitTimes, takeOverSeconds } of messages) {
		if (takeOverSeconds !== undefined) {
			// User Name would evaluate to the business's own name here, and must not replace the customer's.
			const scopeWithoutName = { ...scope, userName: undefined };
			const reason = await arriveFromBusiness(scopeWithoutName, incoming, takeOverSeconds).catch(
				recordFailure(itemIndex),
			);
			if (reason) outcomes[itemIndex] = { exit: 'skipped', reason };
			continue;
		}
		const entry = await arrive(scope, incoming).catch(recordFailure(itemIndex));
		if (entry?.exit) leave(itemIndex, scope, entry, incoming.token);
		else if (entry) waiters.push({ itemIndex, scope, waitTimes, entry });
	}
	// Waiting stops when the execution ends, so that the burst stays in the store for the user's next message.
	const stopWaiting = new AbortController();
	ctx.onExecutionCancellation(() => stopWaiting.abort());
	const waits = waiters.map(async ({ itemIndex, scope, waitTimes, entry }) => {
		const waiting = {
			...afterQueue(waitTimes, queuedMs),
			own: () => ticketsHeld(ctx, scope.session),
		};
		const departure = await awaitDeparture(scope, entry, waiting, stopWaiting.signal).catch(
			recordFailure(itemIndex),
		);
		if (departure) leave(itemIndex, scope, departure, entry.token);
	});
	await Promise.all(waits).finally(() => stopWaiting.abort());
	return outcomes;
}

export async function passIncoming(ctx: IExecuteFunctions): Promise<INodeExecutionData[][]> {
	const exits = new Exits();
	for (const [index, outcome] of (await admitAndWait(ctx)).entries()) {
		const input: INodeExecutionData = ctx.getInputData()[index] ?? { json: {} };
		const own = nonBlankText(input.json.output);
		const show = async (words: string) => {
			await stream(ctx, index, own ?? words);
			return { output: own === undefined ? words : input.json.output };
		};
		if (outcome.exit === 'ready') {
			// When streaming, colleagues' unseen replies are sent now. Otherwise the reply gate puts them before
			// the answer.
			const words = ctx.isStreaming() && (await takeUnseenReplies(ctx, outcome.scope));
			if (words) await stream(ctx, index, words);
			exits.add('ready', index, withBurst(input, outcome.burst, outcome.ownToken));
		} else if (outcome.exit === 'paused') {
			const { scope, burst, until, ownToken } = outcome;
			const shown = await show(own ?? (await takePausedOutput(ctx, index, scope)));
			exits.add('paused', index, withBurst(input, burst, ownToken), {
				...shown,
				pausedUntil: isoOf(until),
			});
		} else if (outcome.exit === 'skipped') {
			exits.add('skipped', index, input, {
				...(await show(NO_REPLY_TEXT)),
				reason: outcome.reason,
			});
		} else {
			exits.add('skipped', index, outcome.item);
		}
	}
	return exits.all();
}
