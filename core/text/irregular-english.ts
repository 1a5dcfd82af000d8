// A question asks "what did I buy?" about a message that says "I bought". No stemmer links those.
// Forms that are common words of their own ("left", "saw", "rose") are here only if mostly verbs.
const FORMS = `
become became|begin began begun|bite bitten|blow blew blown|break broke broken|bring brought
build built|buy bought|catch caught|choose chose chosen|come came|deal dealt|dig dug
draw drew drawn|drink drank drunk|drive drove driven|eat ate eaten|fall fell fallen|feed fed
feel felt|fight fought|find found|fly flew flown|forget forgot forgotten|freeze froze frozen
get got gotten|give gave given|go went gone goes|grow grew grown|hang hung|hear heard
hide hid hidden|hold held|keep kept|know knew known|lead led|learn learnt|leave left|lend lent
lose lost|make made|mean meant|meet met|pay paid|ride rode ridden|ring rang|run ran|say said
see saw seen|seek sought|sell sold|send sent|shoot shot|show shown|sing sang sung|sit sat
sleep slept|speak spoke spoken|spend spent|stand stood|steal stole stolen|stick stuck
swim swam|take took taken|teach taught|tear tore torn|tell told|think thought|throw threw thrown
understand understood|wake woke woken|wear wore worn|win won|write wrote written
child children|foot feet|knife knives|man men|mouse mice|person people|shelf shelves
tooth teeth|wife wives|woman women`;

const BASE_FORMS = new Map(
	FORMS.trim()
		.split(/[|\n]/)
		.flatMap((entry) => {
			const [base = '', ...forms] = entry.split(' ');
			return forms.map((form) => [form, base] as const);
		}),
);

export function baseForm(word: string): string {
	return BASE_FORMS.get(word) ?? word;
}
