import { expect, test } from 'vitest';

import { add, toType } from '#core/features/variables/values';

test.each([
	['string', '007', '007'],
	['string', 7, '7'],
	['number', ' 1234.50\n', 1234.5],
	['number', '+5', 5],
	['number', '−.5', -0.5],
	['number', '１２', 12],
	['number', '1e3', 1000],
	['boolean', ' FALSE ', false],
	['json', '\uFEFF{"id":"12345678901234567890"}\r\n', { id: '12345678901234567890' }],
	['json', '[0.30000000000000004, null]', [0.30000000000000004, null]],
	['json', { a: [1] }, { a: [1] }],
	['json', '```json\r\n{"a":"```"}\n```\n', { a: '```' }],
])('%s takes %j', (type, given, expected) => {
	expect(toType(given, type)).toEqual(expected);
});

test.each([
	...[
		'abc',
		'1,234',
		'1 234',
		'',
		'0x10',
		'10²',
		'5 €',
		'12345678901234567890',
		true,
		null,
		NaN,
		[1],
	].map((value) => ['number', value]),
	...['yes', 1, '', null].map((value) => ['boolean', value]),
	...[undefined, null, {}].map((value) => ['string', value]),
	...['{a:1}', '', undefined, '{"id":12345678901234567890}', '[1e999]'].map((value) => [
		'json',
		value,
	]),
])('%s refuses %j', (type, given) => {
	expect(() => toType(given, type)).toThrow(/^The value .* is not /);
});

test('sums are decimal, and stop where numbers lose digits', () => {
	expect(add(0.1, 0.2)).toBe(0.3);
	expect(add(0.3, -0.1)).toBe(0.2);
	expect(add(19.99, 1e-7)).toBe(19.9900001);
	expect(() => add(Number.MAX_SAFE_INTEGER, 2)).toThrow('kept exactly');
});
