// Open models put their reasoning into their answer's text, each between tags of its own.

const NAMES = '(?:[a-z]+:)?(?:think|thinking|thought|thoughts|reasoning|reflection|scratchpad)';

const OPENING = [
	`<${NAMES}>`,
	`\\[${NAMES}\\]`,
	`◁${NAMES}▷`,
	'<\\|(?:begin_of_thought|start_thinking)\\|>',
	'(?:<\\|start\\|>assistant)?<\\|channel\\|>analysis',
	'<\\|channel>thought',
].join('|');

const CLOSING = [
	`</${NAMES}>`,
	`\\[/${NAMES}\\]`,
	`◁/${NAMES}▷`,
	'<\\|(?:end_of_thought|end_thinking)\\|>',
	'<\\|channel\\|>final<\\|message\\|>',
	'<channel\\|>',
].join('|');

/** The tags that some models put around the answer itself. */
const AROUND_ANSWER =
	/<\/?answer>|<\|(?:(?:begin|end)_of_solution|(?:start|end)_response|return|end)\|>/gi;

const ANY_TAG = new RegExp(`(${OPENING})|${CLOSING}`, 'gi');

/** The answer alone. A closing tag by itself ends reasoning that the server's template opened. */
export function withoutReasoning(text: string): string {
	let answer = '';
	let from = 0;
	let isReasoning = false;
	for (const { 0: tag, 1: opening, index } of text.matchAll(ANY_TAG)) {
		if (opening && !isReasoning) answer += text.slice(from, index);
		if (!opening && !isReasoning) answer = '';
		from = index + tag.length;
		isReasoning = opening !== undefined;
	}
	return (isReasoning ? answer : answer + text.slice(from)).replace(AROUND_ANSWER, '');
}

/**
 * Escapes reasoning tags in a person's text. If the model repeated such a tag, part of its answer would be
 * taken for reasoning.
 */
export function escapeReasoningTags(text: string): string {
	return text.replace(ANY_TAG, (tag) => `(${tag.replace(/[^\w/:]+/g, ' ').trim()})`);
}
