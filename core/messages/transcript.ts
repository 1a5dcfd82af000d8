import { asSeen } from '../text/as-seen';
import { withFileNames } from './attached-files';
import { storable } from './codec';
import { callsOf, isUncertain, isWordless, kindOf, type Message, textOf } from './message';
import { escapeNotices, namedAuthor, NOTICES } from './notices';
import { isFiller } from './repair';

// The lookbehind keeps the search linear: a run is tried from its first character only.
const BASE64 = /(?<=;base64,)[\w+/=-]+|(?<![\w+/=])(?=[\w+/]{400})[\w+/=]+/g;

const LINE_START = /(?<=[\n\r\v\f\u0085\u2028\u2029])(?=([^\n\r:：]{1,120})[:：])/g;
const LABEL =
	/^[^\p{L}\p{N}]*(?:(?:user|customer|human|assistant|ai|bot|agent|system|note|operator|tool(?: call| result)?|sub-agent(?: task)?)[^\p{L}\p{N}]*$|colleague(?: "|$))/u;
/** One word in two alphabets, as a Cyrillic "А" makes of "Assistant". */
const LOOK_ALIKE = /^(?=.*[a-z])(?=.*[\p{sc=Cyrillic}\p{sc=Greek}])\S+(?: \S+)?$/u;

const SPEAKERS = { human: 'User', ai: 'Assistant', system: 'Note', tool: 'Tool result' };

export function withoutBase64(text: string): string {
	if (text.length < 400 && !text.includes(';base64,')) return text;
	return text.replace(BASE64, (run, offset: number) =>
		text.endsWith(';base64,', offset) || /[a-z]/.test(run) === /[A-Z]/.test(run)
			? '[encoded data]'
			: run,
	);
}

/** Someone's words for a transcript: no line of them passes for another speaker's, or for a notice. */
export function asQuotation(text: string): string {
	return withLabelsQuoted(escapeNotices(withoutBase64(storable(text))));
}

function withLabelsQuoted(text: string): string {
	return text.replace(LINE_START, (_start, label: string) => {
		const seen = asSeen(label).trim();
		return LABEL.test(seen) || LOOK_ALIKE.test(seen) ? '(quoted) ' : '';
	});
}

export function speakerOf(message: Message): string {
	const kind = kindOf(message);
	if (kind === 'operator') return `Colleague${namedAuthor(message)}`;
	if (kind !== 'subAgent' || message.type === 'tool') return SPEAKERS[message.type];
	return message.type === 'human' ? 'Sub-agent task' : 'Sub-agent';
}

function callLinesOf(message: Message): string[] {
	return callsOf(message).map(
		(call) => `Tool call: ${asQuotation(`${call.name} ${JSON.stringify(call.args)}`)}`,
	);
}

/** A message's lines, each of which starts with its speaker. */
export function linesOf(message: Message): string[] {
	if (isFiller(message)) return [];
	const { content } = withFileNames({ ...message, content: asQuotation(textOf(message.content)) });
	const said = isWordless(content) ? [] : [`${speakerOf(message)}: ${textOf(content)}`];
	if (isUncertain(message)) said.push(`${SPEAKERS.system}: ${NOTICES.uncertain}`);
	return [...said, ...callLinesOf(message)];
}

/** A view as one text, with the labels that LangChain's memories use. Its notices are already escaped. */
export function asBufferString(view: Message[]): string {
	const labels = { human: 'Human', ai: 'AI', system: 'System', tool: 'Tool' };
	const lines = view.flatMap((message) => {
		const { type, content } = message;
		const said = isWordless(content)
			? []
			: [`${labels[type]}: ${withLabelsQuoted(textOf(content))}`];
		return [...said, ...callLinesOf(message)];
	});
	return lines.join('\n');
}
