// Public conversations whose questions name the messages that answer them.
import { readFileSync } from 'node:fs';

const ADVERSARIAL = 5;

function fromLocomo({ conversation, qa }) {
	const texts = new Map();
	const sessions = Object.keys(conversation)
		.filter((key) => /^session_\d+$/.test(key))
		.sort((a, b) => a.slice(8) - b.slice(8))
		.map((key) => {
			const at = Date.parse(`${conversation[`${key}_date_time`].split(' on ')[1]} 12:00 UTC`);
			return conversation[key].map(({ dia_id, speaker, text }) => {
				const type = texts.size % 2 ? 'ai' : 'human';
				texts.set(dia_id, `${speaker}: ${text}`);
				return { type, content: texts.get(dia_id), at };
			});
		});
	const questions = qa
		.filter(({ category }) => category !== ADVERSARIAL)
		.map(({ question, evidence }) => ({
			question,
			evidence: evidence.flatMap((id) => texts.get(id) ?? []),
		}))
		.filter(({ evidence }) => evidence.length > 0);
	return { sessions, questions };
}

function fromMemora({ now, chats, questions }) {
	const sessions = chats.map((chat) =>
		chat.map(({ role, text, at }) => ({
			type: role === 'user' ? 'human' : 'ai',
			content: text,
			at: Date.parse(at),
		})),
	);
	return { sessions, questions, now: Date.parse(now), dated: true, spread: true };
}

/** Reads LoCoMo's file, Memora's, or a list of `{ messages, questions: [{ question, evidence }] }`. */
export function conversationsIn(path) {
	return JSON.parse(readFileSync(path, 'utf8')).map((sample) => {
		if (sample.qa) return fromLocomo(sample);
		if (sample.chats) return fromMemora(sample);
		return { sessions: [sample.messages], questions: sample.questions };
	});
}

/** The share of a question's evidence that the model is given whole. */
export function shareGiven({ evidence }, texts) {
	const given = texts.join('\n');
	return evidence.filter((text) => given.includes(text.trim())).length / evidence.length;
}

const lettersOf = (text) => text.toLowerCase().replace(/[^\p{L}\p{N}]/gu, '');

/** For each value that was taken back, 1 if the model is given it without a text that took it back. */
export function staleGiven({ retracted = [] }, texts) {
	const given = lettersOf(texts.join(''));
	const isGiven = (text) => given.includes(lettersOf(text));
	return retracted.map(({ value, by }) => Number(isGiven(value) && !by.some(isGiven)));
}
