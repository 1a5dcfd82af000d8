// Greetings, thanks and the like. Most chats have them, so a match on one says nothing about the topic.
import { simplified } from './languages';

const COURTESIES = [
	'hi there|hello there|hi|hello|hey|good morning|good afternoon|good evening|good night|goodbye|bye',
	'thank you very much|thank you so much|thank you|thanks a lot|thanks|please|tell me|okay|ok|yes|no',
	'hola|buenos días|buenas tardes|buenas noches|muchas gracias|gracias|por favor|adiós|sí',
	'olá|oi|bom dia|boa tarde|boa noite|obrigado|obrigada|tchau|não',
	"bonjour|bonsoir|salut|merci beaucoup|merci|s'il vous plaît|s'il te plaît|au revoir|oui|non",
	'hallo|guten morgen|guten tag|guten abend|vielen dank|danke|bitte|tschüss|ja|nein',
	'ciao|buongiorno|buonasera|grazie mille|grazie|per favore|arrivederci',
	'hoi|goedemorgen|bedankt|dank je|dank u|alsjeblieft|doei|nee',
	'привет|здравствуйте|добрый день|спасибо|пожалуйста|до свидания|да|нет',
	'你好|您好|谢谢|謝謝|好的|再见|こんにちは|ありがとうございます|ありがとう|안녕하세요|감사합니다',
];

/** A courtesy must be a whole word, and not part of a longer word, an order number or an e-mail address. */
const LETTER = '[\\p{L}\\p{N}\\p{M}]';
const JOINER = "[-_.@+'/]?";
const COURTESY = new RegExp(
	`(?<!${LETTER}${JOINER})(?:${simplified(COURTESIES.join('|'))})(?!${JOINER}${LETTER})`,
	'gu',
);

/** Removes greetings and thanks. The result is in lower case and has no accents. */
export function withoutCourtesies(text: string): string {
	return simplified(text).replace(COURTESY, ' ');
}

export function isOnlyCourtesy(text: string): boolean {
	const hasWords = (some: string) => /[\p{L}\p{N}]/u.test(some);
	return hasWords(text) && !hasWords(withoutCourtesies(text));
}
