// The words that say what kind of fact a statement is, as "allergic" does in "Is allergic to nuts". They are
// no part of its value. A statement in a language that is not listed here is judged by its shape alone.
import { simplified } from './languages';

/** `subject` is a word for the person, and `other` is a label that says nothing about the value's form. */
export type Label = 'subject' | 'name' | 'home' | 'diet' | 'medicine' | 'birth' | 'other';

const LABELS: Record<Label, string[]> = {
	subject: [
		'user customer client nutzer nutzerin benutzer benutzerin kunde kundin usuario usuaria cliente',
		'utilisateur utilisatrice utente gebruiker klant пользователь пользователя клиент клиента',
		'用户 用戶 客户 ユーザー المستخدم العميل',
	],
	name: [
		'name named called surname nickname heißt heiße vorname nachname llama llamo nombre apellido',
		'appelle nom prénom chiama nome chama heet naam зовут имя фамилия 叫 名叫 名字 姓名 名前',
		'اسم اسمه اسمها اسمي',
	],
	home: [
		'lives live living resides moved address home wohnt wohne lebt adresse anschrift vive vivo reside',
		'dirección habite abita indirizzo mora endereço woont adres живёт живу проживает адрес',
		'住 住在 居住 家住 地址 住址 住所 يسكن تسكن أسكن يعيش تعيش أعيش عنوان عنوانه عنوانها عنواني العنوان',
	],
	diet: [
		'allergic allergy allergies intolerant intolerance diet allergisch allergie unverträglichkeit',
		'alérgico alérgica alergia intolerante dieta allergique allergico allergica allergia',
		'аллергия аллергию непереносимость 过敏 過敏 アレルギー حساسية',
	],
	medicine: [
		'takes take taking prescribed prescription medication mg nimmt nehme medikament toma tomo prend',
		'prende принимает принимаю 服用 يتناول تتناول',
	],
	birth: [
		'born birth birthday geboren geburtstag geburtsdatum nació nacimiento cumpleaños né née naissance',
		'родился родилась рождения 生日 出生 ميلاد ميلاده ميلادها الميلاد',
	],
	other: [
		'likes like loves prefers dislikes hates wants needs avoids follows severe severely mild strict food',
		'daily phone mobile number mag liebt bevorzugt telefonnummer nummer gusta gustan prefiere teléfono',
		'número aime préfère numéro любит предпочитает телефон телефона номер 喜欢 喜歡 吃 喝 电话 手机 号码',
		'يحب تحب رقم الهاتف لديه لديها لدي عنده عندها عندي',
	],
};

/** Many names share these, so none of them gives a name away by itself. */
const COMMON_IN_NAMES = [
	'street st road rd avenue ave lane drive way square place park close court apartment flat',
	'new north south east west upper lower great saint san santa the of mr mrs ms dr',
	'straße platz weg herr frau bad calle avenida plaza el la los las de del rue le via rua são van',
	'улица проспект شارع حي مدينة عبد بن أبو',
];

/** The beginnings of words that tell something private by themselves, whatever stands beside them. */
const CONDITIONS = [
	'vegan vegetar diabet pregnan schwanger embarazad веган вегетариан диабет беремен',
];

const wordsOf = (lines: string[]) => simplified(lines.join(' ')).split(' ');

const labels = new Map(
	(Object.keys(LABELS) as Label[]).flatMap((label) =>
		wordsOf(LABELS[label]).map((word) => [word, label] as const),
	),
);
const commonInNames = new Set(wordsOf(COMMON_IN_NAMES));
const conditions = wordsOf(CONDITIONS);

/** Each of these takes a word without case and accents. */
export const labelOf = (plain: string) => labels.get(plain);
export const isCommonInNames = (plain: string) => commonInNames.has(plain);
export const conditionIn = (plain: string) => conditions.find((start) => plain.startsWith(start));
