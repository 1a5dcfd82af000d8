import { createRequire } from 'node:module';

import { expect, test } from 'vitest';

import { inventedNumber } from '#core/features/facts/numbers/invented';

const require = createRequire(import.meta.url);
/** On a Wednesday. */
const invented = (said, fact) => inventedNumber(fact, said, '2026-03-04');

test.each([
	['Calço quarenta e dois', 'Calça 42', 'Calça 40'],
	['42', 'Calça quarenta e dois', 'Calça quarenta e três'],
	['tenho dezesseis anos e duas irmãs', '16 anos, 2 irmãs', '6 anos'],
	['doscientas treinta y una', '231', '230'],
	['2000 euros', 'dos mil euros', 'tres mil euros'],
	['a hundred and five', '105', '150'],
	['born in nineteen eighty-four', 'Born in 1984', 'Born in 1985'],
	['fifteen hundred', '1,500', '500'],
	['septante-deux', '72', '62'],
	['im dritten Stock', '3. Stock', '4. Stock'],
	['около сорока пяти', '45', '54'],
	['三万五千两百元', '35200元', '3500元'],
	['मेरी उम्र ४२ है', '42', '24'],
	['مقاسي ٤٣', '43', '٤٤'],
	['uns 5 mil', '5.000', '50.000'],
	['about 2.5k', '2500', '25'],
	['1.500,50 €', '1,500.5', '500'],
	['1 500 €', '1500', '150'],
	['1500', '1,500', '15.00'],
	['19.99', '19,99', '99'],
	['I have three kids', 'Has 3 kids', 'Has 2 kids'],
	['order 184213', 'Order 184213', 'Size 42'],
	['rooms 12 and 34', '12, 34', '1234'],
	['5511900000002', '+55 (11) 90000-0002', '5511900000003'],
	['+55 11 90000-0002', '11900000002', '1190000'],
	['CPF 123.456.789-09', '12345678909', '456'],
	['nove nove um dois três', '99123', '99124'],
	['at 3pm', 'at 15:00', 'at 16:00'],
	['half past three', 'at 3:30', 'at 3:20'],
	['tomorrow', 'on 2026-03-05', 'on 2026-03-09'],
	['tomorrow', 'on March 5, 2026', 'on March 6, 2026'],
	['amanhã', 'em 5 de março de 2026', 'em 5 de março de 2027'],
	['übermorgen', 'am 06.03.2026', 'am 07.03.2026'],
	['明天', '2026年3月5日', '2026年3月8日'],
	['na sexta', '06/03', '07/03'],
	['в пятницу', '2026-03-06', '2026-03-07'],
	['this week', 'by 2026-03-08', 'by 2026-05-08'],
	['на следующей неделе', '2026-03-11', '2026-05-11'],
	['en tres semanas', '2026-03-25', '2026-06-25'],
	['next year', 'in 2027', 'in 2031'],
	['in June', '2026-06', '2026-08'],
	['on the 15th', '2026-03-15', '2026-03-16'],
	['born 4 July 1990', '1990-07-04', '1991-07-04'],
	['by Christmas', '2026-12-25', '2029-12-25'],
	['I live in Lyon', 'As of 2026-03-04', 'Since 2026-01-15'],
	['I live in Lyon', 'In 2026', 'At number 26'],
])('"%s" bears out "%s", and not "%s"', (said, same, other) => {
	expect([invented(said, same), invented(said, other)]).toEqual([undefined, expect.any(String)]);
});

test.each(['en-US', 'es-ES', 'pt-PT', 'fr-FR', 'de-DE', 'it-IT', 'nl-NL', 'ru-RU', 'ja-JP'])(
	'numbers up to ten million pass when they are spelled out in %s',
	(locale) => {
		const { toCardinal } = require(`n2words/${locale}`);
		const numbers = Array.from({ length: 250 }, (_, n) => n + Math.floor(1.0667 ** n));
		const missed = numbers.filter((number) => invented(toCardinal(number), String(number)));
		expect(missed.map((number) => toCardinal(number))).toEqual([]);
	},
);
