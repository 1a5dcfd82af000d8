import { callsOf, isBlank, type Message, textOf } from '../history/message';
import { isFiller } from '../history/repair';

// The lookbehind keeps the search linear: a run is tried from its first character only.
const BASE64 = /(?<=;base64,)[\w+/=-]+|(?<![\w+/=])(?=[\w+/]{400})[\w+/=]+/g;

function withoutBase64(text: string): string {
	return text.replace(BASE64, (run, offset: number) =>
		text.endsWith(';base64,', offset) || /[a-z]/.test(run) === /[A-Z]/.test(run)
			? '[encoded data]'
			: run,
	);
}

/** Repaired messages as lines of text, for quoting to a model in a user-role message. */
export function transcriptOf(messages: Message[]): string {
	const lines = messages.flatMap((message) => {
		if (isFiller(message)) return [];
		const speaker = { human: 'User', ai: 'Assistant', system: 'System', tool: 'Tool result' };
		const said = isBlank(message.content)
			? []
			: [`${speaker[message.type]}: ${textOf(message.content)}`];
		const calls = callsOf(message).map(
			(call) => `Tool call: ${call.name} ${JSON.stringify(call.args)}`,
		);
		return [...said, ...calls];
	});
	return withoutBase64(lines.join('\n'));
}
