// The words for numbers in each language, gathered from a library that spells numbers out.
import * as arabic from 'n2words/ar-SA';
import * as german from 'n2words/de-DE';
import * as english from 'n2words/en-US';
import * as spanish from 'n2words/es-ES';
import * as belgian from 'n2words/fr-BE';
import * as french from 'n2words/fr-FR';
import * as hindi from 'n2words/hi-IN';
import * as italian from 'n2words/it-IT';
import * as japanese from 'n2words/ja-JP';
import * as dutch from 'n2words/nl-NL';
import * as polish from 'n2words/pl-PL';
import * as portuguese from 'n2words/pt-PT';
import * as russian from 'n2words/ru-RU';
import * as ukrainian from 'n2words/uk-UA';

import { simplified } from '../../../text/languages';

/** Values by their words, which are simplified and have no spaces or hyphens. */
export type Lexicon = Map<string, number>;

interface Speller {
	toCardinal(value: number): string;
	toOrdinal(value: number): string;
}

const SCALES = [100, 1e3, 1e6, 1e9];
const upTo = (count: number) => Array.from({ length: count }, (_, index) => index + 1);

/** `others` has the forms that the library does not write, each row after its value. */
function lexiconOf(speller: Speller, others = '', scales = SCALES): Lexicon {
	const lexicon: Lexicon = new Map();
	const add = (words: string, value: number) => {
		const key = simplified(words).replace(/[^\p{L}\p{M}]/gu, '');
		if (key && !lexicon.has(key)) lexicon.set(key, value);
	};
	for (const value of [0, ...upTo(99), ...upTo(9).map((count) => count * 100)]) {
		const words = speller.toCardinal(value);
		// Hundreds in two words are multiplied as they are read.
		if (value < 100 || !words.includes(' ')) add(words, value);
		if (value > 100 && words.endsWith('os')) add(words.replace(/os$/, 'as'), value);
	}
	for (const scale of scales) {
		for (const count of [1, 2, 5]) {
			const [words, start] = [speller.toCardinal(count * scale), speller.toCardinal(count)];
			if (words.includes(' ')) add(words.slice(words.lastIndexOf(' ')), scale);
			else if (words.startsWith(start)) add(words.slice(start.length), scale);
			else if (count === 1) add(words, scale);
		}
	}
	for (const row of others.split(',')) {
		const [value, ...forms] = row.trim().split(' ');
		for (const form of forms) add(form, Number(value));
	}
	for (const value of upTo(31)) {
		const words = simplified(speller.toOrdinal(value));
		add(words, value);
		for (const ending of ['a', 'en', 'er', 'ом', 'ого'])
			add(words.replace(/(?:o|e|ыи|ои)$/, ending), value);
	}
	return lexicon;
}

export const LEXICONS = [
	lexiconOf(english, '2 twice twins couple pair both, 12 dozen, 1000 k grand'),
	lexiconOf(spanish, '1 un una, 3 tercer, 12 docena, 21 veintiun veintiuna, 100 ciento'),
	lexiconOf(
		portuguese,
		'1 uma, 2 duas, 6 meia, 12 duzia, 14 catorze quatorze, 16 dezesseis, 17 dezessete, 19 dezenove, 100 cento, 1e9 bilhao bilhoes',
	),
	lexiconOf(french, '1 une, 12 douzaine, 80 quatrevingt'),
	lexiconOf(belgian, '80 huitante'),
	lexiconOf(german, '1 ein eine, 2 zwo, 12 dutzend'),
	lexiconOf(italian, '1 un una, 12 dozzina, 100 cent'),
	lexiconOf(dutch, '12 dozijn'),
	lexiconOf(
		russian,
		`1 одна одно, 2 две двое двух двоих, 3 трое трех троих, 4 четверо четырех, 8 восьми, 40 сорока,
		50 пятидесяти, 60 шестидесяти, 70 семидесяти, 80 восьмидесяти, 90 девяноста, 100 ста,
		200 двухсот, 300 трехсот, 400 четырехсот, 500 пятисот, 1000 тысячу тыс,
		${upTo(30)
			.map(
				(value) => `${value} ${russian.toCardinal(value).replaceAll(' ', '').replace(/ь$/, 'и')}`,
			)
			.join()}`,
	),
	lexiconOf(ukrainian),
	lexiconOf(polish, '2 dwie dwoje, 3 troje'),
	lexiconOf(arabic),
	lexiconOf(hindi, '', [100, 1e3, 1e5, 1e7]),
	// Chinese has the same characters, and a few more.
	lexiconOf(japanese, '0 〇, 2 两 兩, 1e4 萬, 1e8 亿', [100, 1e3, 1e4, 1e8]),
];
