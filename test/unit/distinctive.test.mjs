// Which texts repeat a fact. The cases are model-labelled.
import { describe, expect, test } from 'vitest';

import { distinctiveIn } from '#core/text/distinctive';

const CASES = [
	{
		fact: 'Lives at 12 Baker Street, Leeds',
		repeats: [
			'I will send it to 12 Baker Street, Leeds.',
			'baker street, right?',
			'12 Baker St',
			'Off to LEEDS',
		],
		others: [
			'Which street?',
			'I ordered 12 rolls from the baker',
			'What is my address?',
			'I live for football',
		],
	},
	{
		fact: 'Likes green tea',
		repeats: ['Here is your green tea', 'Two green teas, please', 'GREEN-TEA'],
		others: ['We also sell black tea', 'The green bag and a tea pot', 'She likes green apples'],
	},
	{
		fact: 'Is allergic to hazelnuts',
		repeats: ['This cake has no hazelnut', 'Hazelnuts!'],
		others: ['Are you allergic to anything?', 'Is allergic to milk'],
	},
	{ fact: 'Takes sertraline', repeats: ['Sertraline 50 mg'], others: ['It takes a week'] },
	{
		fact: 'Lives in Lyon',
		repeats: ['As I said, I moved to lyon'],
		others: ['I live in Paris', 'Lyonnaise sauce'],
	},
	{
		fact: 'Is called Nora Schmidt',
		repeats: ['Hi Nora!', 'nora schmidt'],
		others: ['I called you'],
	},
	{
		fact: 'Phone number is 0171 234 5678',
		repeats: ['Calling +49 171 2345678', '0171-234-5678'],
		others: ['What is your phone number?', 'Order 5678'],
	},
	{
		fact: 'Has the e-mail address ann@example.com',
		repeats: ['To: Ann@Example.com'],
		others: ['bob@example.com', 'Your e-mail address?'],
	},
	{
		fact: 'Has shoe size 42',
		repeats: ['Size 42 is in stock'],
		others: ['What is your shoe size?', 'It costs 42 euros'],
	},
	{ fact: 'Owns gadget number 2', repeats: ['gadget number 2'], others: ['Owns gadget number 29'] },
	{
		fact: 'Has booking code X7K2PQ',
		repeats: ['x7k2pq is confirmed'],
		others: ['Your booking code, please'],
	},
	{
		fact: 'Has a knee operation on 2026-03-05',
		repeats: ['Good luck with the knee operation'],
		others: ['See you on 2026-03-05'],
	},
	{
		fact: 'Has a meeting with the boss on Monday',
		repeats: ['How did the meeting with your boss go?'],
		others: ['We open on Monday', 'Who is the boss here?'],
	},
	{
		fact: 'Mag grünen Tee',
		quotes: ['Ich mag den grünen Tee'],
		repeats: ['Ein grüner Tee kommt sofort'],
		others: ['Wir haben auch schwarzen Tee'],
	},
	{ fact: 'Vive en Málaga', repeats: ['Enviado a Malaga'], others: ['¿Dónde vive?'] },
	{ fact: 'Живёт в Москве', repeats: ['Доставка в Москву'], others: ['Где вы живёте?'] },
	{ fact: '住在北京', repeats: ['北京今天下雨'], others: ['你住在哪里'] },
	{ fact: '東京に住んでいる', repeats: ['東京へ送ります'], others: ['どこに住んでいますか'] },
	{ fact: 'Uses C++ (and .*)', repeats: [], others: ['Anything at all'] },
];

describe.each(CASES)('$fact', ({ fact, quotes, repeats, others }) => {
	const { isRepeatedIn } = distinctiveIn(fact, quotes);
	test.each(repeats)('is repeated in "%s"', (text) => expect(isRepeatedIn(text)).toBe(true));
	test.each(others)('is not repeated in "%s"', (text) => expect(isRepeatedIn(text)).toBe(false));
});

test('a fact with only one of two names is no duplicate', () => {
	const { isDuplicatedBy } = distinctiveIn('Has a sister, Anna, in Lyon');
	expect(isDuplicatedBy('Lives in Lyon')).toBe(false);
	expect(isDuplicatedBy('Their sister Anna lives in Lyon')).toBe(true);
});
