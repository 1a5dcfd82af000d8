import { type Message, plainMessage } from '../../history/message';
import { ACKNOWLEDGEMENT } from '../../history/repair';
import { readEntry, type Turn } from '../../history/turns';
import type { Session } from '../../stores/contract';
import { showTurn, type ViewPolicy } from '../shown-turn';
import { countMessages, countTokens } from '../tokens';
import { transcriptOf } from '../transcript';
import { passageOf } from './passage';
import { forgetIndex, indexOf } from './indexes';
import { rankTurns } from './rank';
import { fingerprint, type IndexedTurn } from './turn-index';

export { forgetIndex };

export interface RecallRequest {
	question: string;
	/** Turns from this position on are in view already. */
	before: number;
	tokens: number;
	policy: ViewPolicy;
}

interface Excerpt {
	position: number;
	date: string;
	text: string;
}

const HEADING = '[Excerpts from earlier in this conversation, oldest first]';
const MAX_QUESTION_CHARS = 2000;
const MAX_ATTEMPTS = 3;
/** Prose stays under this, so a longer text cannot fit and is not worth counting. */
const MAX_CHARS_PER_TOKEN = 8;

/** Reads the best hits from the store. Gives undefined when the index proved out of date. */
async function readHits(session: Session, request: RecallRequest, lastTry: boolean) {
	const index = await indexOf(session, request.before);
	let room = request.tokens * 1.5;
	const hits: IndexedTurn[] = [];
	for (const hit of rankTurns(index, request.question, request.before)) {
		hits.push(hit);
		if ((room -= hit.size) < 0) break;
	}
	const positions = hits.flatMap((hit) => hit.positions).filter((at) => at < request.before);
	const stored = positions.length > 0 ? await session.at(positions) : [];
	const byPosition = new Map(stored.map((entry) => [entry.position, entry]));

	let outdated = false;
	const turns = hits.flatMap((hit): Turn[] => {
		const found = hit.positions.flatMap((position, place) => {
			const entry = byPosition.get(position);
			return entry ? { entry, same: fingerprint(entry) === hit.fingerprints[place] } : [];
		});
		const [first, ...rest] = found.filter(({ same }) => same).map(({ entry }) => readEntry(entry));
		if (found.some(({ same }) => !same)) forgetIndex(session);
		if (!first) index.remove(hit);
		outdated ||= !first || found.some(({ same }) => !same);
		return first ? [{ position: first.position, entries: [first, ...rest] }] : [];
	});
	return outdated && !lastTry ? undefined : turns;
}

function present(excerpts: Excerpt[]): Message[] {
	let shownDate = '';
	const parts = excerpts
		.toSorted((a, b) => a.position - b.position)
		.map(({ date, text }) => {
			const heading = date === shownDate ? '' : `[${date || 'date unknown'}]\n`;
			shownDate = date;
			return heading + text;
		});
	return [plainMessage('human', [HEADING, ...parts].join('\n\n')), ACKNOWLEDGEMENT];
}

function dateOf(turn: Turn): string {
	const date = new Date(turn.entries[0].at ?? NaN);
	return Number.isNaN(date.getTime()) ? '' : date.toISOString().slice(0, 10);
}

/** The older turns that bear on a question, as one exchange within a number of tokens. */
export async function recall(
	session: Session,
	given: RecallRequest,
): Promise<{ messages: Message[]; turns: number }> {
	const request = { ...given, question: given.question.slice(0, MAX_QUESTION_CHARS) };
	let turns: Turn[] | undefined;
	for (let attempt = 1; !turns; attempt++) {
		turns = await readHits(session, request, attempt === MAX_ATTEMPTS);
	}

	const excerpts: Excerpt[] = [];
	const dates = new Set(['']);
	const total = request.tokens - (await countMessages(present([])));
	let room = total;
	for (const turn of turns) {
		const whole = transcriptOf((await showTurn(turn, request.policy)).messages);
		const text = await passageOf(whole, request.question, Math.floor(total / 2));
		if (text.length > room * MAX_CHARS_PER_TOKEN) continue;
		const date = dateOf(turn);
		const cost = await countTokens(dates.has(date) ? `${text}\n\n` : `[${date}]\n${text}\n\n`);
		if (!text || cost > room) continue;
		room -= cost;
		dates.add(date);
		excerpts.push({ position: turn.position, date, text });
	}
	// Parts can count differently once joined, so the whole is counted too.
	while (excerpts.length > 0 && (await countMessages(present(excerpts))) > request.tokens) {
		excerpts.pop();
	}
	return { messages: excerpts.length > 0 ? present(excerpts) : [], turns: excerpts.length };
}
