// Quotes the best hits within a number of tokens.
import { acknowledged } from '../../messages/repair';
import { dayOf } from '../../messages/time';
import { countMessages, countTokens, cutToTokens } from '../../messages/tokens';
import { asQuotation, speakerOf } from '../../messages/transcript';
import type { ReadEntry } from '../../messages/turns';
import type { Scope } from '../../scope';
import type { Hit } from './hits';
import { piecesOf } from './language/pieces';
import { askedTerms, familyOf, termsOf } from './language/terms';
import { type Piece, piecesIn } from './passages';

export interface Excerpt extends Hit, Piece {
	/** Its date, and whether it is from another conversation. */
	heading: string;
	/** No more of its text follows. */
	closes: boolean;
}

const HEADING = '[Excerpts from earlier in this conversation, oldest first]';
const HEADING_WITH_OTHERS = '[Excerpts from earlier conversations with this user, oldest first]';
const SENTENCE = 120;
/** The room counts as full when so many passages did not fit. */
const MAX_MISFITS = 8;
const MIN_TOKENS = 8;

function dateHeading({ session, timeZone }: Scope, hit: Hit): string {
	const date = new Date(hit.entry.at ?? NaN).getTime();
	const day = Number.isNaN(date) ? 'date unknown' : dayOf(date, timeZone);
	return hit.session.id === session.id ? `[${day}]` : `[${day}, another conversation]`;
}

/** Pieces that follow one another are quoted as one text, so that nothing hides in the cut. */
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

/** Each conversation's excerpts stay together, and the present one's come last. */
function byConversation({ session }: Scope, excerpts: Excerpt[]): Excerpt[] {
	const times = new Map(excerpts.map((each) => [each.session.id, each.entry.at ?? 0]));
	const places = [...times.set(session.id, Infinity)].sort((a, b) => a[1] - b[1]).map(([id]) => id);
	const placeOf = (excerpt: Excerpt) => places.indexOf(excerpt.session.id);
	return excerpts.toSorted(
		(a, b) => placeOf(a) - placeOf(b) || Number(a.position - b.position) || a.piece - b.piece,
	);
}

/** Each ends with its line breaks, so that their tokens add up to those of the whole. */
function excerptLines(scope: Scope, excerpts: Excerpt[]): string[] {
	const runs: Array<[Excerpt, ...Excerpt[]]> = [];
	for (const excerpt of byConversation(scope, excerpts)) {
		const last = runs.at(-1)?.at(-1);
		const follows = last?.entry === excerpt.entry && last.piece === excerpt.piece - 1;
		if (follows && !excerpt.opens) runs.at(-1)?.push(excerpt);
		else runs.push([excerpt]);
	}
	const lines = runs.flatMap(([first, ...rest], at) => {
		const previous = runs[at - 1]?.[0];
		const isUnder = previous?.heading === first.heading && previous.session === first.session;
		return [...(isUnder ? [] : [first.heading]), excerptLine(first, rest)];
	});
	const hasOthers = excerpts.some(({ session }) => session.id !== scope.session.id);
	return [hasOthers ? HEADING_WITH_OTHERS : HEADING, ...lines].map((line, at) => {
		const next = lines[at];
		return next === undefined ? line : `${line}${next.startsWith('[') ? '\n\n' : '\n'}`;
	});
}

/** For a passage that is larger than all the room: from the sentence that bears most on the question. */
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

export async function quote(scope: Scope, hits: Hit[], question: string, tokens: number) {
	const chosen: Excerpt[] = [];
	const pieces = new Map<ReadEntry, Piece[]>();
	const headings = new Set<string>();
	let room = tokens - (await countMessages(acknowledged(HEADING)));
	let misfits = 0;
	for (const hit of hits) {
		if (room < MIN_TOKENS || misfits > MAX_MISFITS) break;
		const all = pieces.get(hit.entry) ?? piecesIn(hit.entry);
		pieces.set(hit.entry, all);
		const piece = all[hit.piece];
		if (!piece) continue;
		const heading = dateHeading(scope, hit);
		const closes = all[hit.piece + 1]?.opens ?? true;
		let excerpt: Excerpt = { ...hit, ...piece, heading, closes };
		const under = `${heading}${hit.session.id}`;
		const left = room - (headings.has(under) ? 0 : await countTokens(`${heading}\n`));
		let cost = await countTokens(`${excerptLine(excerpt)}\n`);
		if (cost > left && chosen.length === 0 && left > MIN_TOKENS * 2) {
			excerpt = await shortened(excerpt, question, left - MIN_TOKENS);
			cost = await countTokens(`${excerptLine(excerpt)}\n`);
		}
		if (cost > left) {
			misfits++;
			continue;
		}
		room = left - cost;
		headings.add(under);
		chosen.push(excerpt);
	}
	// Joined pieces and blank lines can count differently, so the final lines are counted too.
	for (; chosen.length > 0; chosen.pop()) {
		const lines = excerptLines(scope, chosen);
		let total = await countMessages(acknowledged(''));
		for (const line of lines) total += await countTokens(line);
		if (total <= tokens) return { messages: acknowledged(lines.join('')), chosen };
	}
	return { messages: [], chosen };
}
