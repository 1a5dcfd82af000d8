// Checks what the model proposes against the user's own words, and applies what holds.
import type { JsonObject } from '../../json';
import { storable } from '../../messages/codec';
import { asSeen } from '../../messages/marks';
import {
	asFactText,
	type Fact,
	MAX_FACT_CHARS,
	newFactId,
	originsOf,
	type Source,
	withSources,
} from '../../user/facts';
import type { Words } from '../../user/unread';
import { hasCardNumber } from './cards';
import { successionOf } from './wording';

const MAX_QUOTE_CHARS = 300;
/** In UTF-8, so that two Chinese characters are enough and two Latin letters are not. */
const MIN_QUOTE_BYTES = 3;

export interface Proposal {
	said: Words;
	quote: string;
	/** A new fact. */
	text?: string;
	/** The ID of the known fact that it replaces, confirms or forgets. */
	about?: string;
	forget: boolean;
}

export interface Learned {
	learned: string[];
	changed: string[];
	forgotten: string[];
}

/** Models change case, spacing and the style of quotation marks when they copy. */
function comparable(text: string): string {
	return asSeen(text)
		.replace(/[‘’`´]/g, "'")
		.replace(/[“”„«»]/g, '"')
		.replace(/^[\s"'.…]+|[\s"'.,!。…]+$/g, '');
}

export function isSameFact(first: string, second: string): boolean {
	return comparable(first) === comparable(second);
}

/** A number that the user did not write is the model's guess. */
function inventsNumber(fact: string, sources: string): boolean {
	const digits = asSeen(sources).replace(/\D/g, '');
	return (asSeen(fact).match(/\d{2,}/g) ?? []).some((number) => !digits.includes(number));
}

/** Gives undefined for an item that the user's words do not bear out. */
export function checked(item: JsonObject, known: Fact[], read: Words[]): Proposal | undefined {
	const quote = typeof item.quote === 'string' ? storable(item.quote.trim()) : '';
	const wanted = comparable(quote);
	const said = read.findLast(({ text }) => comparable(text).includes(wanted));
	if (!said || Buffer.byteLength(wanted) < MIN_QUOTE_BYTES || hasCardNumber(quote))
		return undefined;

	const number = item.forget ?? item.replaces ?? item.confirms;
	const about = typeof number === 'boolean' ? undefined : known[Number(number) - 1];
	const proposal = {
		said,
		quote: quote.slice(0, MAX_QUOTE_CHARS).toWellFormed(),
		about: about?.id,
	};
	if (item.forget) return about && { ...proposal, forget: true };
	if (item.confirms && about) return { ...proposal, forget: false };
	const text = typeof item.fact === 'string' ? asFactText(item.fact) : '';
	const isSound = !hasCardNumber(text) && !inventsNumber(text, said.text + (about?.text ?? ''));
	return text && text.length <= MAX_FACT_CHARS && isSound
		? { ...proposal, text, forget: false }
		: undefined;
}

function latestWording(fact: Fact): number {
	return Math.max(0, ...originsOf(fact).map(({ wording = 0 }) => wording));
}

function confirmed(fact: Fact, source: Source): Fact {
	const others = fact.sources.filter(({ turn }) => turn !== source.turn);
	const sources = [...others, { ...source, wording: Math.max(...(fact.restsOn ?? [0])) }];
	return withSources({ ...fact, at: Math.max(fact.at, source.at), sources: others }, sources);
}

function reworded(old: Fact, text: string, source: Source, message: string): Fact {
	const { extendsOld, needsOld } = successionOf(old, text, message);
	const wording = latestWording(old) + 1;
	// What the owner set has no source that could go.
	const inherited = needsOld && !old.setByOwner ? (old.restsOn ?? [0]) : [];
	const fact = {
		...old,
		text,
		at: source.at,
		restsOn: [...inherited, wording],
		setByOwner: undefined,
	};
	return withSources(fact, [
		...(extendsOld || needsOld ? old.sources : []),
		{ ...source, wording },
	]);
}

/** The facts after these proposals, but for the wishes to forget. */
export function withProposals(known: Fact[], proposals: Proposal[]) {
	let facts = known;
	const result: Omit<Learned, 'forgotten'> = { learned: [], changed: [] };
	const inOrder = proposals.filter(({ forget }) => !forget).sort((a, b) => a.said.at - b.said.at);
	for (const { said, quote, text, about } of inOrder) {
		const source = { conversation: said.conversation, turn: said.turn, at: said.at, quote };
		const named = facts.find(({ id }) => id === about);
		const same = text === undefined ? named : facts.find((fact) => isSameFact(fact.text, text));
		// Words that were read late do not undo what has been said since.
		if (named && named.at > said.at) continue;
		if (same) {
			facts = facts.flatMap((fact) =>
				fact === same ? confirmed(same, source) : fact === named ? [] : fact,
			);
		} else if (text !== undefined && named) {
			facts = facts.map((fact) =>
				fact === named ? reworded(named, text, source, said.text) : fact,
			);
			result.changed.push(`${named.text} → ${text}`);
		} else if (text !== undefined) {
			facts = [...facts, { id: newFactId(), text, at: said.at, sources: [source] }];
			result.learned.push(text);
		}
	}
	return { ...result, facts };
}
