// Quotes the best hits within a number of tokens.
import { acknowledged } from '../../messages/repair';
import { countMessages, countTokens, cutToTokens } from '../../messages/tokens';
import { asQuotation, speakerOf } from '../../messages/transcript';
import type { Scope } from '../../scope/scope';
import { piecesOf } from '../../text/pieces';
import { askedTerms, familyOf, termsOf } from '../../text/terms';
import { type Excerpt, groupsOf } from './passage-groups';
import type { Hit } from './searching';

const HEADING = '[Excerpts from earlier in this conversation, oldest first]';
const HEADING_WITH_OTHERS = '[Excerpts from earlier conversations with this user, oldest first]';
/** Stands between two lines that did not follow each other. */
const GAP = '[…]\n';
const SENTENCE = 120;
/** The search for a passage that still fits ends after this many were too large. */
const MAX_SKIPPED = 8;
const MIN_TOKENS = 8;

/** A day's other conversations share one heading, because a heading costs as many tokens as a short message. */
function headingOf({ day, isElsewhere }: Excerpt, conversations = 1): string {
	if (!isElsewhere) return `[${day}]`;
	return `[${day}, ${conversations > 1 ? 'other conversations' : 'another conversation'}]`;
}

/**
 * Consecutive pieces are escaped as one text, so that a forged speaker label cannot hide across their
 * boundary.
 */
function excerptLine(first: Excerpt, rest: Excerpt[] = []): string {
	const { message } = first.entry;
	const speaker = first.isCall || !message ? 'Tool call' : speakerOf(message);
	const text = [first, ...rest]
		.map((excerpt) => excerpt.text)
		.join('')
		.trim();
	const closes = (rest.at(-1) ?? first).closes;
	return `${speaker}: ${first.opens ? '' : '… '}${asQuotation(text)}${closes ? '' : ' …'}`;
}

/** A conversation's excerpts of one day stay together, and the present one's come last. */
function inOrder(excerpts: Excerpt[]): Excerpt[] {
	const partOf = ({ isElsewhere, day, session }: Excerpt) => (isElsewhere ? day + session.id : '');
	const times = new Map(excerpts.map((each) => [partOf(each), each.entry.at ?? 0]));
	const parts = [...times.set('', Infinity)].sort((a, b) => a[1] - b[1]).map(([part]) => part);
	const placeOf = (excerpt: Excerpt) => parts.indexOf(partOf(excerpt));
	return excerpts.toSorted(
		(a, b) => placeOf(a) - placeOf(b) || Number(a.position - b.position) || a.piece - b.piece,
	);
}

/** Each line includes its line breaks, so that the lines' token counts add up to that of the whole text. */
function excerptLines(excerpts: Excerpt[]): string[] {
	const runs: Array<[Excerpt, ...Excerpt[]]> = [];
	for (const excerpt of inOrder(excerpts)) {
		const last = runs.at(-1)?.at(-1);
		const follows = last?.entry === excerpt.entry && last.piece === excerpt.piece - 1;
		if (follows && !excerpt.opens) runs.at(-1)?.push(excerpt);
		else runs.push([excerpt]);
	}
	const hasOthers = excerpts.some(({ isElsewhere }) => isElsewhere);
	const lines = runs.flatMap(([first, ...rest], at) => {
		const previous = runs[at - 1]?.at(-1);
		const next = runs[at + 1]?.[0];
		const isUnder = (other?: Excerpt) =>
			other?.day === first.day && other.isElsewhere === first.isElsewhere;
		// An empty line separates conversations, so that a reply in one is not read as answering a question in
		// another.
		const breaks = isUnder(next) && next?.session === first.session ? '\n' : '\n\n';
		const line = excerptLine(first, rest) + (next ? breaks : '');
		if (previous && isUnder(previous)) {
			const hasGap = previous.session === first.session && previous.row < first.previousRow;
			return hasGap ? [GAP, line] : line;
		}
		const conversations = new Set(excerpts.filter(isUnder).map(({ session }) => session));
		return [`${headingOf(first, conversations.size)}\n`, line];
	});
	return [`${hasOthers ? HEADING_WITH_OTHERS : HEADING}\n\n`, ...lines];
}

/** Shortens a passage that exceeds the whole token limit to the sentence that best matches the question. */
async function shortened(excerpt: Excerpt, question: string, tokens: number): Promise<Excerpt> {
	const asked = new Set(
		askedTerms(question, [termsOf(excerpt.text).language])
			.flat()
			.map(familyOf),
	);
	const sentences = piecesOf(excerpt.text, SENTENCE, SENTENCE);
	const shared = sentences.map(
		(text) =>
			new Set(
				termsOf(text)
					.terms.map(familyOf)
					.filter((term) => asked.has(term)),
			).size,
	);
	const best = shared.indexOf(Math.max(...shared));
	const text = await cutToTokens(sentences[best] ?? '', tokens);
	return { ...excerpt, text, opens: excerpt.opens && best === 0, closes: false };
}

/** The excerpts that have been chosen so far, and the tokens that they leave. */
class Selection {
	readonly chosen = new Map<number, Excerpt>();
	private readonly headings = new Set<string>();

	constructor(public room: number) {}

	async headingCost(excerpt: Excerpt): Promise<number> {
		const heading = headingOf(excerpt);
		return this.headings.has(heading) ? 0 : await countTokens(`${heading}\n`);
	}

	/** Adds all of the excerpts, or none if they do not fit. */
	async add(excerpts: Excerpt[]): Promise<boolean> {
		const added = excerpts.filter(({ row }) => !this.chosen.has(row));
		let cost = 0;
		for (const excerpt of added) {
			cost += (await this.headingCost(excerpt)) + (await countTokens(`${excerptLine(excerpt)}\n`));
			if (this.needsGap(excerpt)) cost += await countTokens(GAP);
		}
		if (cost > this.room) return false;
		this.room -= cost;
		for (const excerpt of added) {
			this.chosen.set(excerpt.row, excerpt);
			this.headings.add(headingOf(excerpt));
		}
		return true;
	}

	private needsGap({ session, day, previousRow, nextRow }: Excerpt): boolean {
		if (this.chosen.has(previousRow) || this.chosen.has(nextRow)) return false;
		return [...this.chosen.values()].some(
			(other) => other.session === session && other.day === day,
		);
	}
}

async function choose(
	scope: Scope,
	hits: Hit[],
	question: string,
	room: number,
): Promise<Excerpt[]> {
	const selection = new Selection(room);
	let skipped = 0;
	for (const group of groupsOf(scope, hits)) {
		if (selection.room < MIN_TOKENS || skipped > MAX_SKIPPED) break;
		const { hit, context } = group;
		const needed = group.needsContext ? [...context, hit] : [hit];
		let fits = await selection.add(needed);
		if (!fits && selection.chosen.size === 0 && !group.needsContext) {
			const left = selection.room - (await selection.headingCost(hit));
			if (left > MIN_TOKENS * 2)
				fits = await selection.add([await shortened(hit, question, left - MIN_TOKENS)]);
		}
		if (!fits) skipped++;
		else for (const excerpt of context) if (!(await selection.add([excerpt]))) break;
	}
	return [...selection.chosen.values()];
}

export async function quote(scope: Scope, hits: Hit[], question: string, tokens: number) {
	const room = tokens - (await countMessages(acknowledged(HEADING)));
	const chosen = await choose(scope, hits, question, room);
	// Joined pieces and blank lines can have other token counts, so the finished text is counted too.
	for (; chosen.length > 0; chosen.pop()) {
		const lines = excerptLines(chosen);
		let total = await countMessages(acknowledged(''));
		for (const line of lines) total += await countTokens(line);
		if (total <= tokens) return { messages: acknowledged(lines.join('')), chosen };
	}
	return { messages: [], chosen };
}
