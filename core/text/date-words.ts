// Everyday ways to name a day that the runtime's calendar data lacks. They are written without regard to
// case or accents, and "|" separates alternatives.

export type Unit = 'day' | 'week' | 'month';

export type Meaning =
	| { month: number }
	| { weekday: number }
	/** One day, week or month of the calendar. */
	| { unit: Unit; ago: number }
	/** So many days, weeks or months, up to and including today. */
	| { unit: Unit; past: number }
	| { roughly: 'lastWeekend' | 'someDaysAgo' };

/** The numbers from one to ten, as they stand in "three days ago". Russian says "a week ago" without one. */
export const NUMBER_WORDS: Record<string, string> = {
	en: 'one|a two three four five six seven eight nine ten',
	es: 'un|una dos tres cuatro cinco seis siete ocho nueve diez',
	pt: 'um|uma dois|duas três quatro cinco seis sete oito nove dez',
	fr: 'un|une deux trois quatre cinq six sept huit neuf dix',
	de: 'einem|einer zwei drei vier fünf sechs sieben acht neun zehn',
	it: 'un|una due tre quattro cinque sei sette otto nove dieci',
	nl: 'een twee drie vier vijf zes zeven acht negen tien',
	ru: '|один|одну два|две три четыре пять шесть семь восемь девять десять',
	zh: '一 两 三 四 五 六 七 八 九 十',
	'zh-TW': '一 兩 三 四 五 六 七 八 九 十',
};

/** "#" stands for a number, in digits or as a word. */
export const EVERYDAY_PHRASES: Array<[Meaning, Record<string, string>]> = [
	[
		{ unit: 'day', ago: 0 },
		{ en: 'this morning|this afternoon', fr: 'ce matin', it: 'stamattina', nl: 'vanochtend' },
	],
	[
		{ unit: 'day', ago: 1 },
		{ en: 'last night', es: 'anoche', nl: 'gisteravond', zh: '昨晚', ja: '昨夜' },
	],
	[
		{ unit: 'day', ago: 2 },
		{ en: 'day before yesterday', es: 'antier|antes de ayer' },
	],
	[
		{ unit: 'week', ago: 1 },
		{
			fr: 'semaine passée|semaine dernière',
			de: 'letzten Woche|vorige Woche|vorigen Woche|vergangene Woche|vergangenen Woche',
			it: 'scorsa settimana',
			nl: 'afgelopen week',
			zh: '上星期|上个星期',
			'zh-TW': '上個星期',
		},
	],
	[{ unit: 'week', ago: 2 }, { en: 'week before last' }],
	[
		{ unit: 'month', ago: 1 },
		{ fr: 'mois passé', de: 'vorigen Monat', it: 'scorso mese', nl: 'afgelopen maand' },
	],
	[
		{ unit: 'day', past: 1 },
		{
			en: 'last # days|past # days',
			es: 'últimos # días',
			pt: 'últimos # dias',
			fr: '# derniers jours',
			de: 'letzten # Tagen',
			it: 'ultimi # giorni',
			nl: 'afgelopen # dagen',
			ru: 'последние # дня|последние # дней',
		},
	],
	[
		{ unit: 'week', past: 1 },
		{
			en: 'past week|last # weeks|past # weeks',
			es: 'últimas # semanas',
			pt: 'últimas # semanas',
			fr: '# dernières semaines',
			de: 'letzten # Wochen',
			it: 'ultime # settimane',
			nl: 'afgelopen # weken',
			ru: 'последние # недели',
		},
	],
	[
		{ roughly: 'lastWeekend' },
		{
			en: 'last weekend|past weekend|over the weekend|at the weekend',
			es: 'fin de semana pasado',
			pt: 'fim de semana passado',
			fr: 'week-end dernier|weekend dernier',
			de: 'letztes Wochenende|letzten Wochenende|am Wochenende',
			it: 'scorso fine settimana|fine settimana scorso|scorso weekend',
			nl: 'afgelopen weekend|vorig weekend',
			ru: 'прошлых выходных|прошлые выходные',
			zh: '上周末|上个周末',
			ja: '先週末',
		},
	],
	[
		{ roughly: 'someDaysAgo' },
		{
			en: 'few days ago|couple of days ago|couple days ago|the other day',
			es: 'hace unos días|el otro día',
			pt: 'há alguns dias|há uns dias',
			fr: "il y a quelques jours|l'autre jour",
			de: 'vor ein paar Tagen|vor einigen Tagen',
			it: 'qualche giorno fa',
			nl: 'paar dagen geleden',
			ru: 'несколько дней назад|на днях',
			zh: '前几天|几天前',
		},
	],
];

/**
 * Short and inflected forms of the weekdays, from Sunday to Saturday. Those that are common words, such as
 * "sun" or "segunda", come with a word that shows their meaning.
 */
export const WEEKDAY_FORMS: Record<string, string[]> = {
	en: [
		'on Sun',
		'on Mon',
		'on Tue|last Tue|Tues',
		'on Wed',
		'on Thu|last Thu|Thurs',
		'on Fri',
		'on Sat',
	],
	pt: ['', 'segunda passada', 'terça', 'quarta passada', 'quinta passada', 'sexta passada'],
	ru: ['', '', '', 'в среду|прошлую среду', '', 'пятницу', 'субботу'],
	uk: ['неділю', 'понеділка', 'вівторка', 'середу', 'четверга', "п'ятницю", 'суботу'],
	pl: ['niedzielę', '', '', 'środę', '', '', 'sobotę'],
	zh: ['周日', '周一', '周二', '周三', '周四', '周五', '周六'],
	'zh-TW': ['週日', '週一', '週二', '週三', '週四', '週五', '週六'],
};

/** The months as they stand in "in March", where that differs from their form in a date. */
export const MONTH_FORMS: Record<string, string> = {
	ru: 'январе феврале марте апреле мае июне июле августе сентябре октябре ноябре декабре',
};
