// Merges the oldest turns that the summary does not cover into it, one batch for each call of the model.
import { withUsedToolsApart } from '../../messages/agent-text';
import { isToolTraffic } from '../../messages/message';
import { escapeNotices, NOTICES } from '../../messages/notices';
import { countTokens, cutToTokens } from '../../messages/tokens';
import { linesOf, speakerOf } from '../../messages/transcript';
import type { Turn } from '../../messages/turns';
import { answerWithin, type OwnModel, roomForInput } from '../../models/chat-model';
import type { Scope } from '../../scope/scope';
import { type Entry, type EntryRange, LAST_POSITION, type Position } from '../../storage/contract';
import { type Page, turnsForward } from '../../storage/paging';
import { readFrom, update } from '../../storage/update';
import { MemoryError } from '../../util/errors';
import { entriesForModel, withoutToolTraffic } from '../../view/shown-turn';
import { textLimitsFor } from '../../view/source';
import { momentOf, sentAfterPauses } from '../../view/timestamps';
import { shortenResults } from '../../view/tool-results';
import { FactsToForget, type StoredSummary, Summary, SUMMARY_DOCUMENTS } from './document';
import { FORGETTING_PROMPT, forgettingInput, summaryInput } from './prompt';

export interface BatchPlan {
	from?: Position;
	/** Turns from this position on stay word for word. */
	keepFrom: Position;
	tokens: number;
	dated: boolean;
	/** Limits the batch to this many entries, so that the same batch can be read again. */
	entries?: number;
}

export interface Batch {
	text: string;
	turns: number;
	entries: number;
	/** The IDs of their saves. */
	saves: string;
	/** The position of the turn after them. */
	next: Position;
	/** That turn's first entry, if it was read exactly as it is stored. */
	following?: Entry;
}

const MAX_BATCH_ENTRIES = 1000;
/** Less than this says nothing of a call or a result. */
const MIN_LINE_TOKENS = 20;

/** Cuts texts to fit one budget. Long texts get the tokens that short ones do not use. */
async function shareRoom(lines: Array<{ text: string }>, room: number): Promise<number> {
	let left = room;
	for (const [done, line] of lines.toSorted((a, b) => a.text.length - b.text.length).entries()) {
		const share = Math.floor(left / (lines.length - done));
		const fits = (await countTokens(line.text, share)) < share;
		if (!fits) line.text = share < MIN_LINE_TOKENS ? '' : await cutToTokens(line.text, share - 1);
		if (line.text) left -= (await countTokens(line.text)) + 1;
	}
	return left;
}

/** A turn's lines under the tool policy. With `dated`, what was sent after a pause has its time. */
async function linesOfTurn({ policy, timeZone }: Scope, turn: Turn, dated: boolean) {
	const entries = entriesForModel(turn);
	const afterPauses = sentAfterPauses(dated ? entries : []);
	const lines: Array<{ text: string; isTraffic: boolean }> = [];
	for (const entry of entries) {
		if (afterPauses.has(entry) && entry.at !== undefined)
			lines.push({ text: `[${momentOf(entry.at, timeZone)}]`, isTraffic: false });
		let messages = withUsedToolsApart(entry.message);
		if (policy.toolMessages === 'drop') messages = withoutToolTraffic(messages);
		if (policy.toolMessages === 'shorten')
			messages = await shortenResults(messages, policy.toolResultTokens);
		for (const message of messages) {
			// `linesOf` would mark our own notice as a quotation.
			const texts = entry.forgotten
				? [`${speakerOf(message)}: ${NOTICES.forgotten}`]
				: linesOf(message);
			for (const text of texts) lines.push({ text, isTraffic: isToolTraffic(message) });
		}
	}
	return lines;
}

/** A turn within a number of tokens. What was said gets its room before the tool traffic does. */
async function transcriptWithin(
	scope: Scope,
	turn: Turn,
	{ tokens, dated }: BatchPlan,
): Promise<string> {
	const lines = await linesOfTurn(scope, turn, dated);
	const whole = () => lines.flatMap(({ text }) => text || []).join('\n');
	if ((await countTokens(whole(), tokens)) <= tokens) return whole();
	const left = await shareRoom(
		lines.filter(({ isTraffic }) => !isTraffic),
		tokens,
	);
	await shareRoom(
		lines.filter(({ isTraffic }) => isTraffic),
		left,
	);
	return whole();
}

/** The oldest unsummarised turns that fit into one call, if there are any. */
async function nextBatch(scope: Scope, plan: BatchPlan): Promise<Batch | undefined> {
	const texts: string[] = [];
	let room = plan.tokens;
	let entries = 0;
	let shownTime = '';
	let saves = '';
	const reading = { ...textLimitsFor(scope, plan.tokens), from: plan.from, firstPage: 100 };
	for await (const turn of turnsForward(scope.session, reading)) {
		const [first] = turn.entries;
		const batch = {
			text: texts.join('\n'),
			turns: texts.length,
			entries,
			saves,
			next: turn.position,
			// Only a tool's result has a brief, and a text that was cut has no `raw`.
			following: first.raw && first.message?.type === 'human' ? first : undefined,
		};
		if (turn.position >= plan.keepFrom) return texts.length > 0 ? batch : undefined;
		if (entries >= (plan.entries ?? MAX_BATCH_ENTRIES)) return batch;
		const { at } = first;
		const time = plan.dated && at !== undefined ? `[${momentOf(at, scope.timeZone)}]\n` : '';
		const text = (time === shownTime ? '' : time) + (await transcriptWithin(scope, turn, plan));
		// The line break before it counts as one token.
		room -= (await countTokens(text, room)) + 1;
		if (room < 0 && texts.length > 0) return batch;
		texts.push(text);
		entries += turn.entries.length;
		saves += turn.entries[0].saveId ?? '';
		shownTime = time;
	}
	// The turn that was to stay has been deleted meanwhile.
	return undefined;
}

export interface Summarizer extends OwnModel {
	instructions: string;
	/** Makes a call, and notes whether it failed. */
	attempt<Result>(call: () => Promise<Result>): Promise<Result>;
}

/** Less than this holds no turn. */
const LEAST_BATCH_TOKENS = 150;
/** In a small context, the old summary and the new one each get this share, and the turns the rest. */
const SUMMARY_SHARE = 0.25;

/** The plan, with sizes that the model can read and write in one call. */
async function fitted(summarizer: Summarizer, plan: UpdatePlan): Promise<UpdatePlan> {
	const room = await roomForInput(summarizer, summarizer.instructions, 0);
	if (room === Infinity) return plan;
	const summaryTokens = Math.min(
		plan.summaryTokens,
		Math.max(Math.floor(room * SUMMARY_SHARE), 20),
	);
	const around = summaryInput(plan.previous?.text, '', {
		tokens: summaryTokens,
		dated: plan.dated,
	});
	const left = room - summaryTokens - (await countTokens(around));
	if (left >= LEAST_BATCH_TOKENS)
		return { ...plan, summaryTokens, tokens: Math.min(plan.tokens, left) };
	throw new MemoryError(
		`the model's context of ${summarizer.contextTokens} tokens leaves no room beside the summary so far`,
		"Raise the model's context, and Reading Limit of the Memory's Model with it.",
	);
}

export interface UpdatePlan extends Omit<BatchPlan, 'from'> {
	previous?: StoredSummary;
	/** The read that gave `previous`. */
	head: Page;
	summaryTokens: number;
}

export interface NewSummary {
	summary: string;
	foldedTurns: number;
}

/** The batch, with the expectation that its entries stay as they are. */
async function readBatch(scope: Scope, plan: BatchPlan) {
	const batch = await nextBatch(scope, plan);
	if (!batch) return undefined;
	const entries: EntryRange = { end: 'oldest', limit: 1, maxBytes: 1, positions: [batch.next] };
	const anchor = batch.following ?? (await scope.session.read({ entries })).entries[0];
	return anchor && { ...batch, span: { from: plan.from, count: batch.entries, anchor } };
}

function isSameBatch(one: Batch, other: Batch): boolean {
	return one.text === other.text && one.saves === other.saves && one.entries === other.entries;
}

/** Merges one batch into the summary. Gives undefined when either changed meanwhile. */
export async function updateSummary(
	scope: Scope,
	summarizer: Summarizer,
	wanted: UpdatePlan,
): Promise<NewSummary | undefined> {
	const { session } = scope;
	const plan = await fitted(summarizer, wanted);
	const { previous, summaryTokens: tokens } = plan;
	const summarized = await readBatch(scope, { ...plan, from: previous?.next });
	if (!summarized) return undefined;
	const input = summaryInput(previous?.text, summarized.text, { tokens, dated: plan.dated });
	const answer = await summarizer.attempt(() =>
		answerWithin(summarizer, { purpose: 'summary', instructions: summarizer.instructions, input }),
	);
	const text = await cutToTokens(escapeNotices(answer), tokens);

	const reading = { documents: [Summary], loaded: plan.head };
	const { result: stored } = await update(session, reading, async (tx) => {
		const current = tx.get(Summary);
		if (current?.text !== previous?.text) return false;
		// After a trim, or an edit of later turns, the new summary is still right if the batch reads the same.
		const same = { from: current?.next, keepFrom: LAST_POSITION, entries: summarized.entries };
		const batch = tx.read === plan.head ? summarized : await readBatch(scope, { ...plan, ...same });
		if (!batch || !isSameBatch(batch, summarized)) return false;
		tx.expect({ span: batch.span });
		tx.set(Summary, {
			text,
			next: batch.next,
			irreplaceable: current ? current.irreplaceable : false,
		});
		return true;
	});
	return stored ? { summary: text, foldedTurns: summarized.turns } : undefined;
}

/** Removes the sentences in which the model has left a forgotten fact. */
async function withoutRepeats(summary: string, facts: string[]): Promise<string> {
	// The word lists load only when something is forgotten.
	const { distinctiveIn } = await import('../../text/distinctive');
	const values = facts.map((fact) => distinctiveIn(fact));
	const sentences = summary.split(/(?<=[.!?;]\s|[。！？；\n])/);
	const kept = sentences.filter(
		(sentence) => !values.some((value) => value.isRepeatedIn(sentence)),
	);
	return kept.join('').trim() || '-';
}

/** Has the model take forgotten facts out of a summary that cannot be written again from its turns. */
export async function takeOutForgotten(
	{ session }: Scope,
	summarizer: Summarizer,
): Promise<NewSummary | undefined> {
	const before = await readFrom(session, { documents: SUMMARY_DOCUMENTS });
	const previous = Summary.from(before);
	if (!previous) return undefined;
	const facts = FactsToForget.from(before);
	const input = forgettingInput(previous.text, facts);
	const answer = escapeNotices(
		await summarizer.attempt(() =>
			answerWithin(summarizer, { purpose: 'summary', instructions: FORGETTING_PROMPT, input }),
		),
	);
	const text = await withoutRepeats(answer, facts);
	const { result } = await update(session, { documents: SUMMARY_DOCUMENTS }, (tx) => {
		const current = tx.get(Summary);
		const hasSameWishes = FactsToForget.versionIn(tx.read) === FactsToForget.versionIn(before);
		if (current?.text !== previous.text || !hasSameWishes) return undefined;
		tx.set(Summary, { ...current, text });
		tx.remove(FactsToForget);
		return { summary: text, foldedTurns: 0 };
	});
	return result;
}
