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
	{
		fact: 'The user lives at 12 Baker Street',
		repeats: ['baker street'],
		others: ['The user lives happily', 'Dear user, hello'],
	},
	{
		fact: 'The user is allergic to peanuts',
		repeats: ['No peanuts in it', 'peanut-free'],
		others: ['Are you allergic to anything?'],
	},
	{
		fact: 'Follows a vegan diet',
		repeats: ['Here are vegan recipes', 'As a vegan you'],
		others: ['A balanced diet'],
	},
	{
		fact: 'Has a peanut allergy',
		repeats: ['You are allergic to peanuts'],
		others: ['Any allergy?'],
	},
	{ fact: 'Is pregnant', repeats: ['during your pregnancy', 'being pregnant'], others: [] },
	{
		fact: 'Is allergic to peanuts and shellfish',
		repeats: ['No shellfish for you', 'no peanuts'],
		others: ['allergic to milk'],
	},
	{
		fact: 'Takes 50 mg of sertraline daily',
		repeats: ['your sertraline'],
		others: ['take 50 mg of aspirin'],
	},
	{ fact: 'Takes the bus to work', repeats: ['the bus to your work'], others: ['I work late'] },
	{ fact: 'Nora is their name', repeats: ['Hi Nora'], others: ['What is your name?'] },
	{ fact: 'Nora Schmidt', repeats: ['Hi Nora', 'Ms Schmidt'], others: [] },
	{ fact: 'Is called Will', repeats: ['Hi Will'], others: ['I will do it'] },
	{ fact: 'Is called April', repeats: ['Hi April'], others: [] },
	{ fact: 'Wants to be called on Monday', repeats: [], others: ['We open on Monday'] },
	{
		fact: 'Wants to be called back tomorrow',
		repeats: [],
		others: ['See you tomorrow', 'Welcome back'],
	},
	{ fact: 'Lives in New York', repeats: ['new york'], others: ['New offers this week'] },
	{ fact: 'Postcode is LS1 4AP', repeats: ['LS14AP', 'ls1 4ap'], others: ['your postcode'] },
	{
		fact: 'Phone number is +49 171 2345678',
		repeats: [
			'0171 2345678',
			'0171/234 56 78',
			'004917123456 78',
			'tel:+491712345678',
			'+49 (0)171 2345678',
		],
		others: ['0171 9999999'],
	},
	{
		fact: 'Phone number is +1 (415) 555-0132',
		repeats: ['415-555-0132', '4155550132', '(415) 555‑0132'],
		others: ['415-555-0199'],
	},
	{
		fact: 'Телефон +7 916 123-45-67',
		repeats: ['8 (916) 123-45-67', '89161234567'],
		others: ['Ваш телефон?'],
	},
	{ fact: 'IBAN is DE89370400440532013000', repeats: ['DE89 3704 0044 0532 0130 00'], others: [] },
	{
		fact: 'Was born on 1990-04-12',
		repeats: ['Your birthday is 12 April 1990', 'April 12, 1990', '1990-04-12', '12.04.1990'],
		others: ['Where were you born?'],
	},
	{
		fact: 'Earns 85,000 euros a year',
		repeats: ['85000', '85.000 €'],
		others: ['It is 12,000 euros'],
	},
	{
		fact: 'Order number is 4711',
		repeats: ['4711 has shipped'],
		others: ['Your order number, please'],
	},
	{
		fact: 'Baker Street',
		repeats: ['12 Baker St', 'baker street'],
		others: ['Which street?', 'Street food'],
	},
	{ fact: 'green tea', repeats: ['green teas'], others: ['black tea'] },
	{ fact: 'work address', repeats: ['your work address'], others: ['I work late', 'my address'] },
	{ fact: 'Is an accountant', repeats: ['as an accountant'], others: ['my account'] },
	{
		fact: 'my address is 12 baker street, leeds',
		repeats: ['Baker Street', 'to Leeds'],
		others: ['Which street'],
	},
	{
		fact: 'Wohnt in der Hauptstraße 5, 10115 Berlin',
		repeats: ['Hauptstr. 5', 'Hauptstrasse 5', 'nach Berlin', 'in die Hauptstraße'],
		others: ['Wo wohnst du?'],
	},
	{ fact: 'Wohnt in München', repeats: ['nach Muenchen', 'in München'], others: ['Wohnt in Köln'] },
	{ fact: 'Der Nutzer heißt Jürgen', repeats: ['Hallo Jürgen'], others: ['Der Nutzer heißt'] },
	{
		fact: 'Ist allergisch gegen Haselnüsse',
		repeats: ['ohne Haselnuss', 'Haselnussallergie', 'Haselnüssen'],
		others: ['allergisch gegen Milch'],
	},
	{
		fact: 'Se llama María García',
		repeats: ['Hola María', 'Sra. García'],
		others: ['¿Cómo se llama?'],
	},
	{
		fact: 'Es alérgica a los cacahuetes',
		repeats: ['sin cacahuete'],
		others: ['¿Es alérgica a algo?'],
	},
	{ fact: "Est allergique à l'arachide", repeats: ['sans arachide'], others: [] },
	{ fact: 'Зовут Анна', repeats: ['Привет, Анна', 'для Анны', 'Анне'], others: ['Как вас зовут'] },
	{ fact: 'Аллергия на орехи', repeats: ['без орехов', 'с орехами'], others: ['Есть аллергия?'] },
	{ fact: 'У пользователя диабет', repeats: ['при диабете'], others: [] },
	{
		fact: '用户住在北京市朝阳区建国路88号',
		repeats: ['寄到建国路88号', '朝阳区'],
		others: ['你住在哪里', '用户你好'],
	},
	{ fact: '对花生过敏', repeats: ['这道菜没有花生'], others: ['你对什么过敏'] },
	{
		fact: '电话号码是13812345678',
		repeats: ['138 1234 5678', '请拨打13812345678联系', '+86 138-1234-5678'],
		others: ['你的电话号码是多少'],
	},
	{ fact: '邮箱是ann@example.com', repeats: ['已发送到ann@example.com了'], others: ['你的邮箱'] },
	{ fact: '名字叫Nora', repeats: ['你好Nora'], others: ['你叫什么名字'] },
	{ fact: '我的家庭地址', repeats: [], others: ['家庭套餐'] },
	{
		fact: 'يسكن في القاهرة',
		repeats: ['سنرسله إلى القاهرة', 'بالقاهرة', 'للقاهرة'],
		others: ['أين تسكن', 'يسكن في دبي'],
	},
	{ fact: 'يسكن مع عائلته في القاهرة', repeats: ['للقاهرة'], others: ['مع السلامة'] },
	{ fact: 'اسمه أحمد', repeats: ['مرحبا احمد', 'لأحمد'], others: ['ما اسمك'] },
	{
		fact: 'لديه حساسية من الفول السوداني',
		repeats: ['بدون الفول السوداني', 'فول سوداني'],
		others: ['هل لديك حساسية'],
	},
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
