// A question that names a day or a period gets that period's messages first.
import { withoutDatePhrases } from '../../../text/date-phrases';
import type { Period } from '../../../text/dates';
import { askedTerms } from '../../../text/terms';
import { byWords } from './by-words';
import type { Corpus } from './corpus';
import { type Question, rank, type Ranking, type Wanted } from './rank';
import { bestRows } from './scores';
import { speakerWeight } from './speakers';

/** This many of the period's matches come before anything from another time. */
const LEADING = 3;
/**
 * A date may be the topic, as in "my flight on 4 March", so the best few from other times are always taken.
 * The rest have to match more of the question than its date.
 */
const OTHER_TIMES = { always: 3, more: 7 };
/** A period of up to this many passages is given whole, because its answer may share no word with the question. */
const SHORT_PERIOD = 40;
/** A passage with this many terms says as much as a longer one, for its tokens. */
const ENOUGH_TERMS = 8;

export function isWithin(corpus: Corpus, row: number, periods: Period[]): boolean {
	const minute = corpus.minuteAt(row);
	return periods.some(([from, before]) => minute >= from && minute < before);
}

export function rankWithPeriods(corpus: Corpus, question: Question, wanted: Wanted): Ranking {
	if (question.periods.length === 0) return rank(corpus, question, wanted);
	const substance = new Float32Array(corpus.rows);
	let passages = 0;
	for (let row = 0; row < corpus.rows; row++) {
		if (!corpus.sizeAt(row) || !isWithin(corpus, row, question.periods)) continue;
		if (!wanted.mayShow(row)) continue;
		const terms = Math.min(corpus.termCounts[row] ?? 0, ENOUGH_TERMS);
		substance[row] = speakerWeight(corpus, row) * (1 + terms);
		passages++;
	}
	if (passages === 0) return rank(corpus, question, wanted);

	const topic = withoutDatePhrases(question.text);
	const isInside = (row: number) => !!substance[row];
	const isOutside = (row: number) => !isInside(row) && wanted.mayShow(row);
	const topicScores = byWords(corpus, askedTerms(topic, corpus.languages)).scores;
	const isOnTopic = (row: number) => !!topicScores[row];
	const inside = rank(corpus, { ...question, text: topic }, { ...wanted, mayShow: isInside });
	const outside = rank(corpus, question, { ...wanted, mayShow: isOutside });
	const needsRest = passages <= SHORT_PERIOD || inside.rows.filter(isOnTopic).length < LEADING;
	const rest = needsRest ? bestRows(substance, wanted.count) : [];
	// "What shall I cook today?" is not about what was said today, so other times are not held back.
	const ofPeriod = question.isAboutNow ? inside.rows : [...new Set([...inside.rows, ...rest])];
	const lesserOutside = outside.rows.slice(OTHER_TIMES.always);
	const ordered = [
		...ofPeriod.slice(0, LEADING),
		...outside.rows.slice(0, OTHER_TIMES.always),
		...ofPeriod.slice(LEADING),
		...(question.isAboutNow
			? lesserOutside
			: lesserOutside.filter(isOnTopic).slice(0, OTHER_TIMES.more)),
		...rest,
	];
	return {
		rows: [...new Set(ordered)],
		matches: [...inside.matches, ...outside.matches.slice(0, 1)],
	};
}
