// A User Key that names nobody, such as "guest", means an anonymous visitor. As a key, it would make all such
// visitors share one memory.
import type { InputItem } from '../host/input-items';
import { fieldsAdvice } from './advice';
import { isExpression } from './fixed-text';
import { resolve, type Rules } from './template';
import { isBlank } from './values';

/** docs/session-keys.md lists them for users. */
export const WORDS_FOR_NOBODY = [
	'guest',
	'anonymous',
	'anon',
	'unknown',
	'visitor',
	'nobody',
	'none',
	'n/a',
	'not set',
	'no user',
	'not logged in',
	'unauthenticated',
	'anónimo',
	'anônimo',
	'anonimo',
	'anonyme',
	'anonym',
	'anoniem',
	'аноним',
	'匿名',
	'invitado',
	'convidado',
	'visitante',
	'invité',
	'ospite',
	'gast',
	'гость',
	'游客',
	'ゲスト',
	'desconocido',
	'desconhecido',
	'inconnu',
	'unbekannt',
	'sconosciuto',
	'onbekend',
];

const lettersOf = (text: string) =>
	text
		.normalize('NFKC')
		.toLowerCase()
		.replace(/[^\p{L}\p{N}/]/gu, '');

/** "user" may follow, as in "guest_user". */
const NOBODY = new RegExp(`^(?:${WORDS_FOR_NOBODY.map(lettersOf).join('|')})(?:user)?$`, 'u');

function meansNobody(value: unknown): boolean {
	const text = String(value);
	// Only short text can be such a word, and an address or an emoji is an ID whatever its letters.
	if (text.length > 40 || /[@\p{Extended_Pictographic}]/u.test(text)) return false;
	return NOBODY.test(lettersOf(text)) || /^\s*[-–—_?]+\s*$/.test(text);
}

export interface UserKeyRules extends Rules {
	/** Words that mean nobody are keys like any other. */
	isLiteral?: boolean;
	label?: string;
}

function anonymous(
	cause: string,
	advice = 'That is as it should be for someone who is not signed in.',
) {
	return {
		userWarning: `User Key ${cause}, so this visitor is anonymous: nothing is learned, and no other conversation is shared. ${advice}`,
	};
}

export function resolveUserKey(
	raw: unknown,
	input: InputItem,
	rules: UserKeyRules,
): { user?: string; userWarning?: string } {
	const {
		text,
		parts = [text],
		absent,
		isUndefined,
	} = resolve(rules.label ?? 'User Key', raw, input, {
		...rules,
		identifies: 'user',
		allowsAbsentPart: true,
	});
	if (absent)
		return anonymous(`${String(raw).replace(/^=/, '').slice(0, 200)} has a part that is missing`);
	// A misspelt field evaluates to undefined, and gets a warning. Null and empty text are assumed to be
	// intended.
	if (isUndefined && isExpression(raw) && rules.optional === 'ifEmpty') {
		const advice = `If the user should be known, check the field's name. ${fieldsAdvice(input.json, 'user')}`;
		return anonymous(`${raw.slice(1, 200)} found nothing`, advice);
	}
	if (!text) return {};
	if (rules.isLiteral) return { user: text };
	const given = parts.filter((part) => !isBlank(part));
	if (meansNobody(text) || given.every(meansNobody))
		return anonymous(`gave "${text.slice(0, 60)}", which names nobody`);
	if (!given.every((part) => String(part).trim() === '0')) return { user: text };
	return {
		user: text,
		userWarning: `User Key gave "${text.slice(0, 60)}". If 0 stands for every visitor who is not signed in, they all share one memory. Have it give "guest" for them, as {{ $json.userId || "guest" }} does.`,
	};
}
