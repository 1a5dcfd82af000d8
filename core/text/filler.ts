// Small talk that tells a later reader nothing, such as "Thanks, sounds good". A line is filler only when
// every one of its words is listed here, so an unknown word or language keeps it. No list has a negation.
import { simplified } from './languages';

/** One of these makes a line small talk, if the rest are `PADDING`. */
const PLEASANTRIES = [
	'hi hello hey hiya greetings bye goodbye cya thanks thank thx ty cheers welcome ok okay alright',
	'cool great awesome perfect wonderful fantastic lovely wow haha lol noted understood gotcha',
	'got_it sounds_good sounds_like_a_plan makes_sense makes_a_lot_of_sense i_see will_do all_right',
	'no_problem no_worries my_pleasure a_pleasure anytime take_care see_you talk_soon talk_to_you',
	'good_morning good_afternoon good_evening good_night good_day good_one anything_else appreciate',
	"how_are_you how's_it_going how's_your_day how_can_i_help how_can_i_assist glad_to happy_to_help",
	"that's_all that's_everything that's_interesting good_to_know good_to_hear let_me_know",
	'hola adiós chao gracias vale genial perfecto entendido de_nada de_acuerdo hasta_luego hasta_pronto',
	'buenos_días buenas_tardes buenas_noches buen_día suena_bien algo_más qué_tal saludos jaja',
	'olá oi tchau obrigado obrigada valeu beleza ótimo perfeito entendi combinado até_logo até_mais',
	'bom_dia boa_tarde boa_noite tudo_bem',
	"bonjour bonsoir salut merci parfait super d'accord entendu au_revoir à_bientôt de_rien ça_marche",
	'bonne_journée bonne_soirée avec_plaisir',
	'hallo tschüss danke dankeschön vielen_dank perfekt prima verstanden alles_klar klingt_gut bis_bald',
	'guten_morgen guten_tag guten_abend schönen_tag auf_wiedersehen gern_geschehen',
	'ciao buongiorno buonasera grazie prego perfetto capito va_bene arrivederci a_presto buona_giornata',
	'hoi doei goedemorgen bedankt dank_je dank_u dankjewel graag_gedaan tot_ziens klinkt_goed fijne_dag',
	'привет здравствуйте пока спасибо пожалуйста хорошо отлично понятно ладно ок добрый_день до_свидания',
	'привіт дякую добре зрозуміло до_побачення',
	'cześć dzięki dziękuję dzień_dobry do_widzenia dobrze świetnie',
	'merhaba selam teşekkürler teşekkür_ederim tamam görüşürüz rica_ederim',
	'halo terima_kasih makasih oke sama_sama sampai_jumpa xin_chào cảm_ơn tạm_biệt',
	'مرحبا أهلا شكرا عفوا حسنا تمام مع_السلامة السلام_عليكم שלום תודה להתראות בסדר',
	'नमस्ते धन्यवाद शुक्रिया ठीक_है अलविदा',
	'안녕하세요 감사합니다 고맙습니다 고마워요 알겠습니다 안녕히_계세요 안녕히_가세요',
];

/** These scripts have no spaces, so the phrases are found anywhere. */
const UNSPACED_PLEASANTRIES = [
	'你好 您好 非常感谢 谢谢你 谢谢您 谢谢 謝謝 多谢 好的 再见 再見 拜拜 不客气 不客氣 明白了 知道了 没问题 哈哈',
	'こんにちは こんばんは ありがとうございました ありがとうございます ありがとう さようなら わかりました',
	'了解です どういたしまして よろしくお願いします สวัสดีครับ สวัสดีค่ะ ขอบคุณครับ ขอบคุณค่ะ ขอบคุณ ลาก่อน',
];

/** Words that add nothing to a pleasantry. */
const PADDING = [
	"a an the and so very much really just too again oh ah well then there that that's it's is i i'm i'd",
	"you your you're me nice for to with be lot all have now today day soon later help assist helpful sounds hear",
	'chat chatting conversation asking sharing going doing far how what can if please',
	'muy muchas muchísimas y por favor tu su la ayuda todo muito pela ajuda e beaucoup très bien et vous',
	'pour votre aide sehr schön und für die hilfe dir ihnen noch mille molto tante wel heel erg hoor',
	'большое вам тебе за помощь дуже bardzo çok banyak nhiều bạn جزيلا لك רבה बहुत 정말 👍 🙏 😊 🙂 😀 啊 呀 啦 哦 嗯',
];

/** Words that stand for something which was named before. */
const BACK_REFERENCES = [
	'it its them they those these one ones he she him his her there that this same both',
	'lo eso esa ese esto ella ellos ellas allí ahí isso ele ela eles elas lá',
	"ça cela celui celle l'ai elle ils elles ihn ihm dort davon dafür damit es quello quella l'ho lì",
	'hem daar die dat это его её их он она они там',
];
const UNSPACED_BACK_REFERENCE = /[它他她]|那[个個里裡]|这个|這個|それ|そこ|あれ|그것|그거|거기/;

const YES_OR_NO =
	'yes yeah yep sure no nope sí sim não oui non ja nein nee да нет так ні tak nie evet hayır';

/** A line of up to this many words, besides pleasantries, means little without the line before it. */
const SHORT_ANSWER_WORDS = 2;
/** A longer line usually names what its pronouns stand for. */
const MAX_DEPENDENT_WORDS = 12;
/** Small talk is short, so longer texts are not searched for it. */
const MAX_FILLER_CHARS = 160;

const WORD =
	/\p{sc=Han}{1,2}|[\p{L}\p{N}\p{M}]+(?:['.,:]\p{N}+|'\p{L}+)*|[+<>=%\p{Sc}\p{Extended_Pictographic}]|-(?=\p{N})/gu;

const listed = (lines: string[]) => simplified(lines.join(' ')).split(' ');

const longestFirst = (lines: string[]) =>
	listed(lines)
		.sort((one, other) => other.length - one.length)
		.join('|')
		.replaceAll('_', '[ -]');

const PLEASANTRY = new RegExp(
	`(?<![^\\s\\p{P}\\p{S}])(?:${longestFirst(PLEASANTRIES)})(?![^\\s\\p{P}\\p{S}])|${longestFirst(UNSPACED_PLEASANTRIES)}`,
	'gu',
);
const padding = new Set(listed(PADDING));
const backReferences = new Set(listed(BACK_REFERENCES));
const yesOrNo = new Set(listed([YES_OR_NO]));

/** What a line adds to a conversation. */
export interface Substance {
	isFiller: boolean;
	/** It says yes or no, and nothing else. */
	isYesOrNo: boolean;
	/** It is a short answer, or has a pronoun for something that was named before. */
	needsLineBefore: boolean;
	/** The same for lines that differ only in case, punctuation or an opening or closing pleasantry. */
	gist: string;
}

const wordsIn = (text: string): string[] => text.match(WORD) ?? [];

function isSmallTalk(simple: string): boolean {
	if (simple.length > MAX_FILLER_CHARS) return false;
	const rest = simple.replace(PLEASANTRY, ' ');
	const words = wordsIn(rest);
	return rest !== simple && words.every((word) => padding.has(word));
}

export function substanceOf(text: string): Substance {
	const simple = simplified(text);
	const clauses = simple.split(/(?<=[.!?,;])\s+|(?<=[。、])|(?<=[!?,])(?=\p{sc=Han})/u);
	const first = clauses.findIndex((clause) => !isSmallTalk(clause));
	const last = clauses.findLastIndex((clause) => !isSmallTalk(clause));
	const words = wordsIn(clauses.slice(first, last + 1).join(' '));
	const refersBack =
		words.some((word) => backReferences.has(word)) || UNSPACED_BACK_REFERENCE.test(simple);
	const answers = yesOrNo.has(words[0] ?? '');
	return {
		isFiller: first < 0 || isSmallTalk(simple),
		isYesOrNo: answers && words.slice(1).every((word) => padding.has(word)),
		needsLineBefore:
			words.length <= SHORT_ANSWER_WORDS ||
			((refersBack || answers) && words.length <= MAX_DEPENDENT_WORDS),
		gist: words.join(' '),
	};
}
