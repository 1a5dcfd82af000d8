// Checks what the model proposes against the user's own words.
import { storable } from '../../messages/codec';
import type { LeftOut } from '../../runtime/observer';
import { hasDigits, longNumbersIn } from '../../text/digits';
import { dayOf } from '../../text/time';
import type { JsonObject } from '../../util/json';
import { CARD_MASK, hasCardNumber, withoutCardNumbers } from './cards';
import { isSameFact, OWNERS, type Proposal, type Statement } from './changes';
import { asFactText, type Fact, MAX_FACT_CHARS } from './fact';
import type { FactsBatch } from './prompt';
import { comparable, messageWith } from './quotes';
import type { Words } from './unread-words';

const MAX_QUOTE_CHARS = 300;
const DAY = /\d{4}-(?:0[1-9]|1[0-2])-[0-3]\d/g;

export interface Dropped extends LeftOut {
	/** The model made it up. Otherwise it read well, and a rule stands against the fact. */
	isUnfounded?: boolean;
}

const textIn = (value: unknown) => (typeof value === 'string' ? storable(value.trim()) : '');

function statementOf(quote: string, read: Words[], fact?: string): Statement | undefined {
	const said = messageWith(quote, read, fact);
	return said && { said, quote: quote.slice(0, MAX_QUOTE_CHARS).toWellFormed() };
}

function hasWords({ text, sources }: Fact, words: string): boolean {
	const wanted = comparable(words);
	const texts = [text, ...sources.map(({ quote }) => quote)];
	return wanted !== '' && texts.some((each) => comparable(each).includes(wanted));
}

/** What an item refers to: a known fact, or something that was said earlier in the same batch. */
function targetOf(name: unknown, said: Words, items: JsonObject[], { facts, words }: FactsBatch) {
	const text = textIn(name);
	const isNumber = typeof name === 'number' || (/^\d+$/.test(text) && Number(text) <= facts.length);
	const known = isNumber
		? facts[Number(name) - 1]
		: facts.find((fact) => text && isSameFact(fact.text, text));
	if (known) return { known };
	// A model may number the facts of its own answer after the known ones.
	const noted = items.filter(({ fact }) => textIn(fact));
	const item = isNumber
		? noted[Number(name) - 1 - facts.length]
		: noted.find(({ fact }) => isSameFact(textIn(fact), text));
	const quote = item ? textIn(item.quote) : text;
	const before = words.slice(0, words.indexOf(said));
	const earlier = statementOf(quote, before);
	const [having, ...others] = item || earlier ? [] : facts.filter((fact) => hasWords(fact, text));
	if (having && others.length === 0) return { known: having };
	return { earlier: earlier ?? statementOf(quote, [said]) };
}

/** Small models leave out `until`, so a future day in the fact's text counts as its last day too. */
function lastDayOf(item: JsonObject, text: string, today: string): string | undefined {
	const ahead = text.match(DAY)?.filter((day) => day > today);
	return textIn(item.until).match(DAY)?.[0] ?? ahead?.sort().at(-1);
}

/** `old` is the text that the fact replaces, whose numbers it may keep. */
function flawOf(text: string, said: Words, old: string) {
	if (!text) return { reason: 'It has no text', isUnfounded: true };
	if (hasCardNumber(text) || text.includes(CARD_MASK)) return { reason: 'It has a card number' };
	if (text.length > MAX_FACT_CHARS)
		return { reason: `It has over ${MAX_FACT_CHARS} characters`, isUnfounded: true };
	// Shorter numbers can follow from words, as 12:00 does from "noon". A long one is copied or made up.
	const given = [said.text, said.before ?? '', old];
	const number = longNumbersIn(text).find(
		(digits) => !given.some((words) => hasDigits(words, digits)),
	);
	return number && { reason: `The user did not give the number ${number}` };
}

function labelOf(item: JsonObject, known?: Fact): string {
	const text = textIn(item.fact) || (known?.text ?? textIn(item.quote));
	return withoutCardNumbers(text).slice(0, MAX_FACT_CHARS).toWellFormed();
}

function checked(item: JsonObject, items: JsonObject[], batch: FactsBatch): Proposal | Dropped {
	const statement = statementOf(textIn(item.quote), batch.words, textIn(item.fact));
	if (!statement) {
		const reason = "Its quote is not in the user's messages";
		return { fact: labelOf(item), reason, isUnfounded: true };
	}
	const { said } = statement;
	const name = [item.forget, item.replaces, item.done, item.confirms].find(Boolean);
	const { known, earlier } = targetOf(name === true ? item.fact : name, said, items, batch);
	const fact = labelOf(item, known);
	if (known?.setByOwner) return { fact, reason: OWNERS };

	const proposal = { ...statement, order: batch.words.indexOf(said), about: known?.id, earlier };
	const text = asFactText(textIn(item.fact));
	const isAboutOne = !!(known ?? earlier);
	if (item.forget && isAboutOne) return { ...proposal, action: 'forget' };
	if (item.done && isAboutOne) return { ...proposal, action: 'settle' };
	if (item.confirms && isAboutOne) return { ...proposal, action: 'confirm' };
	if (item.forget || (name && !text)) return { fact, reason: 'It is about nothing that is known' };

	const today = dayOf(said.at, batch.timeZone);
	const flaw = flawOf(text, said, known?.text ?? earlier?.quote ?? '');
	if (flaw) return { fact, ...flaw };
	const core = /^true$/i.test(textIn(item.core)) || item.core === true || undefined;
	// A fact cannot replace the very words that it was learned from.
	const replaced =
		earlier?.said === said && earlier.quote === statement.quote ? undefined : earlier;
	return {
		...proposal,
		earlier: replaced,
		action: 'note',
		text,
		// A model's own mark counts before a date that the text happens to have.
		until: core && !item.until ? undefined : lastDayOf(item, text, today),
		core,
	};
}

/** Divides the items of the model's answer into those that hold and those that do not. */
export function checkedItems(items: JsonObject[], batch: FactsBatch) {
	const all = items.map((item) => checked(item, items, batch));
	return {
		proposals: all.filter((each) => 'action' in each),
		dropped: all.filter((each) => 'reason' in each),
	};
}
