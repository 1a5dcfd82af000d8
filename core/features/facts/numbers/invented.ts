// A number that the user did not give, in whatever form, is the model's guess.
import { asSeen } from '../../../messages/notices';
import { simplified } from '../../../text/languages';
import { withoutResolvedDates } from './dates';
import { withPlainDigits } from './digits';
import { type Spelled, spelledIn } from './spelled';
import { canonical, readingsOf, type Written, writtenIn } from './written';

/** Words for smaller numbers are often other words too, and a hundred is part of "per cent". */
const isSurelyNumber = ({ value }: Spelled) => value > 12 && value !== 100;

function plain(text: string): string {
	return simplified(withPlainDigits(asSeen(text)))
		.replaceAll('٫', '.')
		.replaceAll('٬', ',');
}

/** Numbers in a row are one too, as in a year or a phone number that is said aloud. */
function valuesOf(spelled: Spelled[]): string[] {
	let row = '';
	return spelled.flatMap(({ value, start }, index) => {
		const follows = start <= (spelled[index - 1]?.end ?? -Infinity) + 1;
		row = (follows ? row : '') + String(value);
		return [String(value), canonical(row)];
	});
}

function numbersIn(text: string): Set<string> {
	return new Set([...writtenIn(text).flatMap(readingsOf), ...spelledIn(text).flatMap(valuesOf)]);
}

/** The first number of a fact that follows neither from the user's words nor from their day. */
export function inventedNumber(fact: string, words: string, day: string): string | undefined {
	const text = plain(words);
	const numbers = numbersIn(text);
	let rest = plain(fact);
	if (/\d/.test(rest)) rest = withoutResolvedDates(rest, { text, numbers, day });

	const spelled = spelledIn(rest).flat();
	const given = spelled.filter(({ value }) => numbers.has(String(value)));
	const isGiven = (one: Spelled) =>
		given.some(({ start, end }) => start <= one.start && one.end <= end);
	const guessed = spelled.find((one) => isSurelyNumber(one) && !isGiven(one));
	if (guessed) return rest.slice(guessed.start, guessed.end);

	for (const { start, end } of given)
		rest = rest.slice(0, start) + ';'.repeat(end - start) + rest.slice(end);
	// Every language has a way to say "one" without a number.
	numbers.add('1');
	const holds = ({ wholes, pieces }: Written): boolean =>
		wholes.some((whole) => numbers.has(whole)) || (pieces.length > 0 && pieces.every(holds));
	return writtenIn(rest).find((written) => !holds(written))?.text;
}
