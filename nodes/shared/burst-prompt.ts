// An agent that had its prompt before the gate was added still reads the trigger's text, which is one message of
// the burst. A prompt that rewrites the whole burst, as by translating or redacting it, is no such mistake.
import type { GateMessage } from '../../core/features/gate/state';
import type { Ticket } from '../../core/features/gate/ticket';
import type { Scope } from '../../core/scope/scope';
import { asObject } from '../../core/util/json';
import { inputItemsOf } from './host/input-items';
import { callerOf, type NodeContext, ownNode } from './host/internals';
import { isExpression } from './session-key/fixed-text';
import { REFERENCE } from './session-key/message-fields';

/** The texts that a template's expressions read. */
function textsReadBy(ctx: NodeContext, raw: unknown): string[] {
	const input = inputItemsOf(ctx).at(0);
	const references = isExpression(raw) ? (raw.match(REFERENCE) ?? []) : [];
	return references.flatMap((reference) => {
		try {
			const value = input.evaluate(`{{ ${reference} }}`);
			return (typeof value === 'string' ? value : JSON.stringify(value ?? undefined)) ?? [];
		} catch {
			// The agent reports its own broken prompt.
			return [];
		}
	});
}

/** Without the line that names its attachment. */
function wordsOf({ text, attachment }: GateMessage): string {
	return attachment ? text.split('\n').slice(1).join('\n') : text;
}

/** The one message that a template stands for, or undefined if it has the burst. */
function onlyMessageIn(
	ctx: NodeContext,
	raw: unknown,
	messages: GateMessage[],
): number | undefined {
	const texts = textsReadBy(ctx, raw);
	const words = messages.map(wordsOf);
	const isRead = (said: string) =>
		texts.some((text) => text.includes(said) || text.includes(JSON.stringify(said).slice(1, -1)));
	if (words.every(isRead)) return undefined;
	const same = words.findLastIndex((said) => said !== '' && texts.includes(said));
	if (same >= 0) return same;
	// The trigger has no text for a photo or a voice message, so the prompt is a stand-in or a transcription.
	const readsBurst =
		String(raw).includes('chatInput') || words.some((said) => said && isRead(said));
	return words.at(-1) === '' && !readsBurst ? words.length - 1 : undefined;
}

/** Warns of such a prompt, and has the other messages stored beside it. */
export function checkPromptHasBurst(ctx: NodeContext, scope: Scope, tickets: Ticket[]): void {
	const [ticket] = tickets;
	if (!ticket || tickets.length > 1 || ticket.messages.length < 2) return;
	const { name, parameters } = callerOf(ctx);
	const prompt = parameters.promptType === 'auto' ? '={{ $json.chatInput }}' : parameters.text;
	const { userMessage } = asObject(ownNode(ctx).parameters.options);
	const ofPrompt = onlyMessageIn(ctx, prompt, ticket.messages);
	ticket.promptedBy = userMessage ? onlyMessageIn(ctx, userMessage, ticket.messages) : ofPrompt;
	if (ofPrompt === undefined) return;
	scope.observer.warn(
		`The Message Gate joined ${ticket.messages.length} messages, but the prompt of "${name}" has only one of them. All are stored. To have all of them answered, set the prompt to {{ $json.chatInput }}.`,
	);
}
