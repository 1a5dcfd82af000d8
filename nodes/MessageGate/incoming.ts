import type { IExecuteFunctions, INodeExecutionData } from 'n8n-workflow';

import { arrive } from '../../core/features/gate/arrive';
import type { Departure } from '../../core/features/gate/burst';
import { arriveFromBusiness } from '../../core/features/gate/colleague';
import { markLastReplyUncertain } from '../../core/features/gate/uncertain';
import { awaitDeparture } from '../../core/features/gate/wait';
import type { Scope } from '../../core/scope/scope';
import { isoOf } from '../../core/text/time';
import { TooLargeError } from '../../core/util/size-limits';
import { withEvent } from '../shared/channels/events';
import { addHint, failedItem } from '../shared/errors';
import { holdTicket, noteReadyItem, ticketsHeld } from '../shared/gate-turn';
import { nonBlankText } from '../shared/host/prompt';
import { openWiredScope } from '../shared/memory/scope-input';
import { replyFields } from '../shared/reply-fields';
import { type Part, partsOf } from './channel';
import { Exits } from './exits';
import { readIncoming, readTakeOverSeconds, readWaitTimes, withBurst } from './message';
import { explainMissingText, warnOfWaitingWebhook } from './mistakes';
import { afterQueue, checkQueue } from './queue';
import { NO_REPLY_TEXT, stream, takePausedOutput, takeUnseenReplies } from './window';

type SkipReason = 'noText' | 'duplicate' | 'echo' | 'edited' | 'operator' | 'deliveryFailed';

type Outcome =
	| (Departure & { scope: Scope; ownToken?: string })
	| { exit: 'skipped'; reason: SkipReason }
	| { exit: 'failed'; item: INodeExecutionData };

function openScope(ctx: IExecuteFunctions, { itemIndex, event }: Part): Promise<Scope> {
	return withEvent(ctx, event, () => openWiredScope(ctx, itemIndex));
}

/** Deals with what a channel reports beside messages, and gives the reason for skipping it. */
async function handleReport(ctx: IExecuteFunctions, part: Part): Promise<SkipReason> {
	if (part.event?.kind === 'echo') return 'echo';
	if (part.event?.kind !== 'failed') return 'noText';
	if (part.event.chat) await markLastReplyUncertain(await openScope(ctx, part));
	return 'deliveryFailed';
}

/**
 * Reads a message's parameters. One without text is skipped before its Session Key is read, because it often
 * has none.
 */
async function readMessage(ctx: IExecuteFunctions, part: Part, hints: Set<string>) {
	const incoming = await readIncoming(ctx, part);
	if (!incoming) {
		const hint = explainMissingText(ctx, part.itemIndex);
		if (hint) hints.add(hint);
		return undefined;
	}
	const waitTimes = readWaitTimes(ctx, part.itemIndex);
	const takeOverSeconds = readTakeOverSeconds(ctx, part.itemIndex);
	return { part, incoming, waitTimes, takeOverSeconds, scope: await openScope(ctx, part) };
}

async function admitAndWait(ctx: IExecuteFunctions, parts: Part[]): Promise<Map<Part, Outcome>> {
	const outcomes = new Map<Part, Outcome>();
	const skip = (part: Part, reason: SkipReason) =>
		void outcomes.set(part, { exit: 'skipped', reason });
	for (const part of parts) skip(part, 'noText');
	const recordFailure = (part: Part) => (error: unknown) => {
		const { itemIndex } = part;
		// Ending the execution would lose the messages that came with an oversized one.
		const item =
			error instanceof TooLargeError && parts.length > 1
				? { json: { error: `${error.message}. ${error.fix}` }, pairedItem: { item: itemIndex } }
				: failedItem(ctx, error, itemIndex);
		outcomes.set(part, { exit: 'failed', item });
	};

	const queuedMs = checkQueue(ctx);

	// All messages are validated before any is stored, and all are stored before any starts to wait.
	const messages = [];
	const hints = new Set<string>();
	for (const part of parts) {
		if (part.event && part.event.kind !== 'message') {
			await handleReport(ctx, part).then((reason) => skip(part, reason), recordFailure(part));
			continue;
		}
		const message = await readMessage(ctx, part, hints).catch(recordFailure(part));
		if (message) messages.push(message);
	}
	if (messages.length === 0) for (const hint of hints) addHint(ctx, hint);
	const leave = (part: Part, scope: Scope, departure: Departure, ownToken?: string) => {
		if (departure.exit === 'ready') holdTicket(ctx, scope, departure.ticket);
		outcomes.set(part, { ...departure, scope, ownToken });
	};
	const waiters = [];
	for (const { part, scope, incoming, waitTimes, takeOverSeconds } of messages) {
		if (takeOverSeconds !== undefined) {
			// User Name would evaluate to the business's own name here, and must not replace the customer's.
			const scopeWithoutName = { ...scope, userName: undefined };
			const reason = await arriveFromBusiness(scopeWithoutName, incoming, takeOverSeconds).catch(
				recordFailure(part),
			);
			if (reason) skip(part, reason);
			continue;
		}
		const entry = await arrive(scope, incoming).catch(recordFailure(part));
		if (entry?.exit) leave(part, scope, entry, incoming.token);
		else if (entry) waiters.push({ part, scope, waitTimes, entry });
	}
	// Waiting stops when the execution ends, so that the burst stays in the store for the user's next message.
	const stopWaiting = new AbortController();
	ctx.onExecutionCancellation(() => stopWaiting.abort());
	const waits = waiters.map(async ({ part, scope, waitTimes, entry }) => {
		const waiting = {
			...afterQueue(waitTimes, queuedMs),
			own: () => ticketsHeld(ctx, scope.session),
		};
		const departure = await awaitDeparture(scope, entry, waiting, stopWaiting.signal).catch(
			recordFailure(part),
		);
		if (departure) leave(part, scope, departure, entry.token);
	});
	await Promise.all(waits).finally(() => stopWaiting.abort());
	return outcomes;
}

export async function passIncoming(ctx: IExecuteFunctions): Promise<INodeExecutionData[][]> {
	const exits = new Exits();
	warnOfWaitingWebhook(ctx);
	const parts = ctx.getInputData().flatMap((item, index) => partsOf(ctx, item, index));
	for (const [{ itemIndex: index, item: input }, outcome] of await admitAndWait(ctx, parts)) {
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
			const { scope, burst, ownToken, ticket } = outcome;
			const item = withBurst(input, burst, ownToken);
			noteReadyItem(ctx, ticket, exits.add('ready', index, item, replyFields(scope.route)));
		} else if (outcome.exit === 'paused') {
			const { scope, burst, until, ownToken } = outcome;
			const shown = await show(own ?? (await takePausedOutput(ctx, index, scope)));
			exits.add('paused', index, withBurst(input, burst, ownToken), {
				...shown,
				...replyFields(scope.route),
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
