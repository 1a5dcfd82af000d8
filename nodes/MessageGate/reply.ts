import type { IExecuteFunctions, INodeExecutionData } from 'n8n-workflow';

import { recordFailedSend } from '../../core/features/gate/lease';
import { passReply } from '../../core/features/gate/reply';
import type { Scope } from '../../core/scope/scope';
import { keyDigest } from '../../core/storage/keys';
import { isoOf } from '../../core/text/time';
import { asObject } from '../../core/util/json';
import { failedItem } from '../shared/errors';
import { storeAtEnd } from '../shared/execution-end';
import { releaseTickets, ticketsHeld } from '../shared/gate-turn';
import { executionState } from '../shared/host/internals';
import { cameFromStreamingAgent } from '../shared/host/lineage';
import { hasHandOffs, takeHandOff } from '../shared/host/memory-tool';
import { failureCheckFor } from '../shared/host/unfinished';
import { answersChatWindow, leadsToAgent } from '../shared/host/wiring';
import { openWiredScope } from '../shared/memory/scope-input';
import { readSizedParameter } from '../shared/parameters';
import { replyFields } from '../shared/reply-fields';
import { Exits } from './exits';
import { textOf } from './message';
import { warnOfWaitingWebhook } from './mistakes';
import {
	hasLostWindow,
	NO_REPLY_TEXT,
	stream,
	takePausedOutput,
	takeUnseenReplies,
} from './window';

interface Part {
	index: number;
	item: INodeExecutionData;
	text: string;
}

/**
 * Decides whether a reply is sent. All items for one conversation are parts of one reply, and share the
 * decision.
 */
async function passConversationReply(
	ctx: IExecuteFunctions,
	scope: Scope,
	parts: [Part, ...Part[]],
	exits: Exits,
) {
	const [{ index: first }] = parts;
	const held = ticketsHeld(ctx, scope.session);
	const answered = held.filter(({ isAnswered, isErased }) => isAnswered ?? isErased);
	// A reply that is sent before the agent, such as "One moment", does not answer the burst that the agent is
	// yet to get.
	const tickets =
		answered.length > 0 ? answered : leadsToAgent(ctx) ? [] : held.slice(0, parts.length);
	const wasStreamed = ctx.isStreaming() && cameFromStreamingAgent(ctx, first);
	const flow = executionState(ctx, 'flow');
	const passed = (flow.sessionMemoryReplies = asObject(flow.sessionMemoryReplies));
	const name = keyDigest(scope.session.id).toString('base64url');
	const verdict = await passReply(scope, {
		texts: parts.map(({ text }) => text),
		tickets,
		sendsSuperseded: readSizedParameter(ctx, 'options.sendSuperseded', first, false) === true,
		wasStreamed,
		isOutOfTurn: hasLostWindow(ctx),
		since: Number(passed[name] ?? 0),
	});
	passed[name] = Math.round(scope.now());
	releaseTickets(ctx, scope, tickets);
	const isErased = verdict.exit === 'skipped' && verdict.reason === 'deleted';
	const handedOff = takeHandOff(ctx, scope.session);
	if (wasStreamed && verdict.exit !== 'ready' && !isErased) {
		scope.observer.warn(
			'The reply was streamed, so the visitor has seen it and it stays in the history. To hold replies back, turn off Enable Streaming on the agent.',
		);
	}

	if (verdict.exit === 'ready') {
		const readyIndexes: number[] = [];
		const mayBeUnsent = failureCheckFor(ctx, readyIndexes);
		storeAtEnd(ctx, async (how) => {
			if (how === 'failed' && !wasStreamed && mayBeUnsent()) await recordFailedSend(scope, tickets);
		});
		const earlier = await takeUnseenReplies(ctx, scope);
		for (const { index, item, text } of parts) {
			const lead = index === first && earlier ? [earlier] : [];
			const unseen = [...lead, ...(wasStreamed ? [] : [text])].join('\n\n');
			if (unseen && answersChatWindow(ctx)) await stream(ctx, index, unseen);
			// The chat window shows `output`, which may hold more than the gate's Text.
			const shown = answersChatWindow(ctx) && { output: [...lead, text].join('\n\n') };
			const isReplaced = lead.length > 0 || isLastNode(ctx);
			const readyIndex = exits.add('ready', index, item, {
				...(isReplaced && shown),
				...replyFields(scope.route),
				handedOff,
			});
			readyIndexes.push(readyIndex);
		}
		return;
	}
	const output =
		verdict.exit === 'paused' ? await takePausedOutput(ctx, first, scope) : NO_REPLY_TEXT;
	await stream(ctx, first, output);
	const fields =
		verdict.exit === 'paused'
			? { pausedUntil: isoOf(verdict.until), ...replyFields(scope.route) }
			: { reason: verdict.reason };
	for (const { index, item } of parts)
		exits.add(verdict.exit, index, item, { ...fields, output, handedOff });
}

/** Later nodes may need the agent's own `output`, such as the fields of an output parser. */
function isLastNode(ctx: IExecuteFunctions): boolean {
	return ctx.getChildNodes(ctx.getNode().name).length === 0;
}

/** An item without text often has no Session Key, so that is read only if an agent has handed a chat over. */
async function handOffWithoutReply(ctx: IExecuteFunctions, itemIndex: number) {
	if (!hasHandOffs(ctx)) return null;
	return takeHandOff(ctx, (await openWiredScope(ctx, itemIndex)).session);
}

export async function passReplies(ctx: IExecuteFunctions): Promise<INodeExecutionData[][]> {
	const exits = new Exits();
	warnOfWaitingWebhook(ctx);
	const replies = new Map<string, { scope: Scope; parts: [Part, ...Part[]] }>();
	for (const [index, item] of ctx.getInputData().entries()) {
		try {
			const text = textOf(ctx, index);
			if (text === undefined) {
				const handedOff = await handOffWithoutReply(ctx, index);
				exits.add('skipped', index, item, { reason: 'noText', output: NO_REPLY_TEXT, handedOff });
				continue;
			}
			const scope = await openWiredScope(ctx, index);
			const part = { index, item, text };
			const reply = replies.get(scope.session.id);
			if (reply) reply.parts.push(part);
			else replies.set(scope.session.id, { scope, parts: [part] });
		} catch (error) {
			exits.add('skipped', index, failedItem(ctx, error, index));
		}
	}
	for (const { scope, parts } of replies.values()) {
		await passConversationReply(ctx, scope, parts, exits).catch((error: unknown) => {
			for (const { index } of parts) exits.add('skipped', index, failedItem(ctx, error, index));
		});
	}
	return exits.all();
}
