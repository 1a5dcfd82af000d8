import { randomUUID } from 'node:crypto';

import { isFactsRequest, scriptedFacts } from './facts.mjs';

function toolCall(name, args) {
	return { id: `call_${randomUUID().slice(0, 8)}`, name, args };
}

/** "use A {…} + use B {…}; use C {…}" asks for A and B in one round, and for C in the next. */
function callsAskedFor(question, resultsSoFar) {
	const rounds = question
		.split(';')
		.map((round) => [...round.matchAll(/use (\w+) (\{.*?\})(?= \+|\s*$)/g)]);
	let done = 0;
	for (const round of rounds) {
		if (done >= resultsSoFar && round.length > 0) {
			return round.map(([, name, args]) => toolCall(name, JSON.parse(args)));
		}
		done += round.length;
	}
	return [];
}

function nameIn(messages) {
	const said = messages.filter(({ role }) => role === 'user').map(({ text }) => text);
	return said
		.join('\n')
		.match(/(?<=my name is )\p{L}+/giu)
		?.at(-1);
}

function isSummaryRequest({ model, messages }) {
	const ending = /Write the updated summary in at most .*$/;
	return model === 'summarizer' || ending.test(messages.at(-1).text);
}

/** Answers only from the messages that it is sent. */
export function scriptedReply({ model, messages, tools }) {
	const name = nameIn(messages);
	if (isFactsRequest({ messages }))
		return { text: JSON.stringify(scriptedFacts(messages.at(-1).text)) };
	if (isSummaryRequest({ model, messages }))
		return { text: `SUMMARY. ${name ? `The user said: my name is ${name}.` : ''}` };

	const asked = messages.findLastIndex(({ role }) => role === 'user');
	const question = messages[asked].text;
	const results = messages.slice(asked).filter(({ role }) => role === 'tool');
	const calls = callsAskedFor(question, results.length);
	if (calls.length > 0) return { calls };
	if (tools.includes('format_final_json_response')) {
		return { calls: [toolCall('format_final_json_response', { output: { answer: question } })] };
	}
	if (/talk to a person/i.test(question) && tools.includes('Memory_Tool')) {
		const handOff = toolCall('Memory_Tool', { action: 'handOff', text: 'Asked for a person' });
		return results.length > 0 ? { text: 'A colleague will be with you.' } : { calls: [handOff] };
	}
	if (results.length > 0) return { text: `Result: ${results.map(({ text }) => text).join(' ')}` };
	if (/my name was|what is my name/i.test(question)) {
		return { text: name ? `You said your name is ${name}.` : 'You have not told me your name.' };
	}
	if (/^my name is \p{L}+\.?$/iu.test(question)) return { text: `Nice to meet you, ${name}.` };
	return { text: `Re: ${[...question].slice(0, 40).join('')}` };
}
