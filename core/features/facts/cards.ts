// Tells payment card numbers from other long numbers, by their issuer, length and check digit.
import { withPlainDigits } from '../../text/digits';

export const CARD_MASK = '[card number]';

/** Visa's 13 digits and Maestro's short forms are left out: they are out of use, and look like phones. */
const ISSUERS: Array<[prefix: RegExp, lengths: number[]]> = [
	// Visa
	[/^4/, [16, 19]],
	// Mastercard
	[/^(5[1-5]|222[1-9]|22[3-9]|2[3-6]|27[01]|2720)/, [16]],
	// American Express
	[/^3[47]/, [15]],
	// Diners Club
	[/^(30[0-5]|3095|3[689])/, [14, 16]],
	// JCB and Mir
	[/^(352[89]|35[3-8]|220[0-4])/, [16, 19]],
	// UnionPay
	[/^62/, [16, 17, 18, 19]],
	// Discover, Maestro, Elo, Hipercard, RuPay, Verve and Troy
	[/^(50|5[6-8]|6[03-7]|8[12]|9792)/, [16, 19]],
];

/** A number after a plus sign is a phone's. */
const RUN = /(\+?)\d+(?:(?:[^\S\n]{1,2}| ?[.\p{Pd}] ?)\d+)*/gu;
const IBAN = /\b[A-Z]{2}\d\d(?: ?[A-Z\d]{4}){2,7}(?: ?[A-Z\d]{1,3})?\b/gi;
const MAX_GROUPS = 5;

function passesLuhn(digits: string): boolean {
	const weighted = [...digits].reverse().map((digit, place) => {
		const value = Number(digit) * (place % 2 ? 2 : 1);
		return value > 9 ? value - 9 : value;
	});
	return weighted.reduce((sum, value) => sum + value) % 10 === 0;
}

function isCard(digits: string): boolean {
	const isIssued = ISSUERS.some(
		([prefix, lengths]) => lengths.includes(digits.length) && prefix.test(digits),
	);
	return isIssued && passesLuhn(digits);
}

function isIban(text: string): boolean {
	const plain = text.replaceAll(' ', '');
	const digits = [...plain.slice(4), ...plain.slice(0, 4)].map((each) => parseInt(each, 36));
	return BigInt(digits.join('')) % 97n === 1n;
}

/** Among other numbers, such as its expiry, a card counts only in one piece or grouped as it is printed. */
const PRINTED = /^(\d+|4 4 4 [2-4]|4 4 4 4 3|4 6 [45]|6 13|8 8)$/;

function* cardsIn(text: string): Generator<[start: number, end: number]> {
	const plain = withPlainDigits(text).replace(IBAN, (found) =>
		isIban(found) ? '_'.repeat(found.length) : found,
	);
	for (const { 0: run, 1: lead, index } of plain.matchAll(RUN)) {
		if (!lead && isCard(run.replace(/\D/g, ''))) {
			yield [index, index + run.length];
			continue;
		}
		const groups = [...run.matchAll(/\d+/g)];
		for (let first = lead ? 1 : 0; first < groups.length; first++) {
			for (let count = MAX_GROUPS; count > 0; count--) {
				const some = groups.slice(first, first + count);
				const start = some[0];
				const last = some.at(-1);
				const isPrinted = PRINTED.test(some.map(([digits]) => digits.length).join(' '));
				if (!start || !last || !isPrinted || !isCard(some.join(''))) continue;
				yield [index + start.index, index + last.index + last[0].length];
				first += some.length - 1;
				break;
			}
		}
	}
}

export function hasCardNumber(text: string): boolean {
	return !cardsIn(text).next().done;
}

export function withoutCardNumbers(text: string): string {
	return [...cardsIn(text)].reduceRight(
		(masked, [start, end]) => masked.slice(0, start) + CARD_MASK + masked.slice(end),
		text,
	);
}
