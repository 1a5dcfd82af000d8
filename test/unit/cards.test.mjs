import { expect, test } from 'vitest';

import { hasCardNumber, withoutCardNumbers } from '#core/features/facts/cards';

let seed = 23;
const filled = (pattern) =>
	pattern.replaceAll('#', () => (seed = (seed * 48271) % 2147483647) % 10);

test.each([
	'4111111111111111',
	'4111 1111 1111 1111',
	'41 11 11 11 11 11 11 11',
	'5555-5555-5555-4444',
	'2223.0031.2200.3222',
	'3782 822463 10005',
	'3056 930902 5904',
	'6011111111111117',
	'3566002020360505',
	'6205500000000000004',
	'6362970000457013',
	'٤١١١١١١١١١١١١١١١',
	'４１１１ １１１１ １１１１ １１１１',
])('%s is a card, and is masked', (card) => {
	expect(withoutCardNumbers(`卡号${card}, or ${card}.`)).toBe(
		'卡号[card number], or [card number].',
	);
});

test('a card is found among other numbers', () => {
	expect(withoutCardNumbers('2 4111 1111 1111 1111 12 28 123 5555555555554444 737')).toBe(
		'2 [card number] 12 28 123 [card number] 737',
	);
});

test.each([
	'55##9########',
	'+55 ## 9####-####',
	'55 (##) 9#### ####',
	'0055##9########',
	'55##9######## 55##9########',
	'4915#########',
	'+49 30 #### #### ####',
	'43664########',
	'447#########',
	'5215#########',
	'54911########',
	'628###########',
	'8613#########',
	'23480########',
	'40#-#######-#######',
	'2026############',
	'1###############',
])('no phone or order number like %s is a card', (pattern) => {
	expect(Array.from({ length: 2000 }, () => filled(pattern)).filter(hasCardNumber)).toEqual([]);
});

test('no IBAN is a card', () => {
	const ibans = Array.from({ length: 2000 }, () => {
		const account = filled('4#################');
		const check = String(98n - (BigInt(`${account}131400`) % 97n)).padStart(2, '0');
		return `DE${check}${account}`.replace(/.{4}/g, '$& ');
	});
	expect(ibans.filter(hasCardNumber)).toEqual([]);
});
