import { expect, test } from 'vitest';

import { substanceOf } from '#core/text/filler';

test.each([
	'Bye!',
	'Thanks, sounds good',
	"You're welcome! Have a great day.",
	'Hello there! How can I help you today?',
	'OK 👍',
	'¡Muchas gracias, hasta luego!',
	'Obrigada pela ajuda',
	'Merci beaucoup, bonne journée',
	'Alles klar, vielen Dank!',
	'Grazie mille',
	'Dank je wel',
	'Спасибо большое!',
	'Dziękuję bardzo',
	'Teşekkür ederim',
	'Terima kasih banyak',
	'شكرا جزيلا',
	'धन्यवाद',
	'好的，谢谢！',
	'ありがとうございます。',
	'감사합니다',
	'ขอบคุณครับ',
])('%s is filler', (text) => {
	expect(substanceOf(text).isFiller).toBe(true);
});

test.each([
	'Yes',
	'No',
	'Paris',
	'42',
	'Sí',
	'是的',
	'巴黎',
	'Nice',
	'Thanks, but no',
	'Not great',
	'OK, Tuesday',
	'OK-4471',
	'hello@example.com',
	'Thanks, I need it today',
	'谢谢，我对花生过敏',
	'Asante, nitakuja kesho',
	'👎',
])('%s is not filler', (text) => {
	expect(substanceOf(text).isFiller).toBe(false);
});

test.each([
	['Thanks! The parcel leaves on Monday.', 'the parcel leaves on Monday. Have a great day!'],
	['包裹周一发出。', '你好！包裹周一发出'],
])('%s says the same as %s', (one, other) => {
	expect(substanceOf(one).gist).toBe(substanceOf(other).gist);
});

test.each([
	['The parcel has left', 'The parcel has not left'],
	['It costs 1.50', 'It costs 1,50'],
	['It costs $5', 'It costs €5'],
	['It costs 5 $', 'It costs 5 €'],
	['From Rome to Paris', 'From Paris to Rome'],
])('%s does not say the same as %s', (one, other) => {
	expect(substanceOf(one).gist).not.toBe(substanceOf(other).gist);
});
