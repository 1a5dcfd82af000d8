import type { IExecuteFunctions, INodeExecutionData } from 'n8n-workflow';

import { passReply } from '../../core/features/gate/reply';
import type { Scope } from '../../core/scope/scope';
import { keyDigest } from '../../core/storage/keys';
import { isoOf } from '../../core/text/time';
import { asObject } from '../../core/util/json';
import { failedItem } from '../shared/errors';
import { releaseTickets, ticketsHeld } from '../shared/gate-turn';
import { executionState } from '../shared/host/internals';
import { cameFromStreamingAgent } from '../shared/host/lineage';
import { answersChatWindow, leadsToAgent } from '../shared/host/wiring';
import { openWiredScope } from '../shared/memory/scope-input';
import { readSizedParameter } from '../shared/parameters';
import { Exits } from './exits';
import { textOf } from './message';
import { NO_REPLY_TEXT, stream, takePausedOutput, takeUnseenColleagueReplies } from './window';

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
	const answered = held.filter(({ isAnswered }) => isAnswered);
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
		since: Number(passed[name] ?? 0),
	});
	passed[name] = Math.round(scope.now());
	releaseTickets(ctx, scope, tickets);
	if (wasStreamed && verdict.exit !== 'ready') {
		scope.observer.warn(
			'The reply was streamed, so the visitor has seen it and it stays in the history. To hold replies back, turn off Enable Streaming on the agent.',
		);
	}

	const writingSince = tickets[0]?.messages[0]?.at;
	if (verdict.exit === 'ready') {
		const colleagueReplies = await takeUnseenColleagueReplies(ctx, scope, writingSince);
		for (const { index, item, text } of parts) {
			const lead = index === first && colleagueReplies ? [colleagueReplies] : [];
			const unseen = [...lead, ...(wasStreamed ? [] : [text])].join('\n\n');
			if (unseen && answersChatWindow(ctx)) await stream(ctx, index, unseen);
			exits.add(
				'ready',
				index,
				item,
				lead.length > 0 ? { output: `${colleagueReplies}\n\n${text}` } : {},
			);
		}
		return;
	}
	const output =
		verdict.exit === 'paused'
			? await takePausedOutput(ctx, first, scope, writingSince)
			: NO_REPLY_TEXT;
	await stream(ctx, first, output);
	const fields =
		verdict.exit === 'paused' ? { pausedUntil: isoOf(verdict.until) } : { reason: verdict.reason };
	for (const { index, item } of parts) exits.add(verdict.exit, index, item, { ...fields, output });
}

export async function passReplies(ctx: IExecuteFunctions): Promise<INodeExecutionData[][]> {
	const exits = new Exits();
	const replies = new Map<string, { scope: Scope; parts: [Part, ...Part[]] }>();
	for (const [index, item] of ctx.getInputData().entries()) {
		try {
			const text = textOf(ctx, index);
			if (text === undefined) {
				exits.add('skipped', index, item, { reason: 'noText', output: NO_REPLY_TEXT });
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
