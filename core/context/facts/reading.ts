// What the facts model is given in one call.
import { countTokens, cutToTokens } from '../../messages/tokens';
import type { Fact } from '../../user/facts';
import type { Words } from '../../user/unread';
import { type OwnModel, roomForInput } from '../chat-model';
import { withoutReasoningMarks } from '../reasoning';
import { withoutCardNumbers } from './cards';
import { factInput, factInstructions, linesFor } from './prompt';

export interface Reading {
	/** Those that the model is told of. */
	facts: Fact[];
	words: Words[];
	timeZone: string;
}

const CHARS_PER_CALL = 24_000;
/** A question is mostly at the end of its message. */
const CHARS_BEFORE = 300;
const ANSWER_TOKENS = 250;
/** A fact's number, also among the owner's, and its break. */
const LINE_TOKENS = 5;
const LEAST_WORDS_TOKENS = 60;

/** As many items as fit, from the first on. */
async function leading<Item>(items: Item[], tokens: number, lineOf: (item: Item) => string) {
	let left = tokens;
	for (const [index, item] of items.entries()) {
		const cost = (await countTokens(lineOf(item))) + LINE_TOKENS;
		if (cost > left) return { items: items.slice(0, index), left };
		left -= cost;
	}
	return { items, left };
}

function readable({ text, before, ...rest }: Words): Words {
	const clean = (words: string) => withoutCardNumbers(withoutReasoningMarks(words));
	const ending = before && clean(before).slice(-CHARS_BEFORE).toWellFormed();
	return { ...rest, text: clean(text), before: ending };
}

/** The oldest unread words that fit into one call. A small model is told only the latest facts. */
export async function readingFor(
	model: OwnModel & { instructions: string },
	{ facts, words: stored, timeZone }: Reading,
): Promise<Reading> {
	let chars = CHARS_PER_CALL;
	const words = stored
		.map(readable)
		.filter(({ text, before = '' }) => (chars -= text.length + before.length) >= 0);
	const frame =
		factInstructions(model.instructions) + factInput({ facts: [], words: [], timeZone });
	const room = await roomForInput(model, frame, ANSWER_TOKENS);
	const [first] = words;
	if (room === Infinity || !first) return { facts, words, timeZone };

	const latest = await leading(
		facts.toSorted((a, b) => Number(!!b.setByOwner) - Number(!!a.setByOwner) || b.at - a.at),
		room / 2,
		({ text }) => JSON.stringify(text),
	);
	const told = facts.filter((fact) => latest.items.includes(fact));
	const forWords = Math.max(room / 2 + latest.left, LEAST_WORDS_TOKENS);
	const { items } = await leading(words, forWords, (each) => linesFor(each, timeZone));
	if (items.length > 0) return { facts: told, words: items, timeZone };

	const bare = { ...first, text: '', before: undefined };
	const tokens = forWords - (await countTokens(linesFor(bare, timeZone))) - LINE_TOKENS;
	return {
		facts: told,
		words: [{ ...bare, text: await cutToTokens(first.text, tokens) }],
		timeZone,
	};
}
