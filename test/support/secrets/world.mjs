// Three people, their private chats and two groups, on two workers with every feature on.
import { Runtime } from '#core/index';
import { openMemory } from '../../../scripts/lib/memory.mjs';
import { textOf } from '../../../scripts/lib/validity.mjs';
import { scriptedEmbedder } from '../recall.mjs';
import { beforeCommits } from '../watching.mjs';
import { ChatLedger } from './chat-ledger.mjs';
import { Ledger, tokensIn } from './ledger.mjs';
import { messagesOf } from './transcripts.mjs';

export const PEOPLE = ['u0', 'u1', 'u2'];
export const GROUPS = ['group-brief', 'group-long'];
const OWN_CHATS = ['brief', 'long', 'whole'];
const CHATS = [
	...GROUPS,
	...PEOPLE.flatMap((person) => OWN_CHATS.map((kind) => `${person}-${kind}`)),
];

/** A brief chat is trimmed and expires. A long one is trimmed. A whole one never reaches its limit. */
function limitsOf(chat) {
	if (chat.endsWith('brief')) return { ttlSeconds: 100, maxTurns: 3 };
	return { maxTurns: chat.endsWith('whole') ? 1000 : 2 };
}

export class World {
	ledger = new Ledger();
	chats = new Map(CHATS.map((chat) => [chat, new ChatLedger(chat, this.ledger, limitsOf(chat))]));
	workers = [new Runtime(), new Runtime()];
	/** Runs that have begun and wait for something, each with the function that ends it. */
	underWay = [];
	/** By person, the keys that were merged into theirs. */
	oldKeys = Object.fromEntries(PEOPLE.map((person) => [person, []]));
	/** How often a model was rightly given a secret from another chat. */
	recalled = 0;

	constructor(backend, seed) {
		this.backend = backend;
		this.random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
	}

	pick(choices) {
		return choices[Math.floor(this.random() * choices.length)];
	}

	pickSpeaker() {
		const person = this.pick(PEOPLE);
		return { person, chat: this.pick([`${person}-brief`, `${person}-long`, this.pick(GROUPS)]) };
	}

	/** A brief chat has a window, and the others have a summary. */
	open(chat, person, options, store = this.backend.chats) {
		const strategy = chat.endsWith('brief')
			? { turns: 1 }
			: { summarize: (request) => this.summarize(chat, request), maxTokens: 225 };
		return openMemory(store, chat, {
			userKey: this.pick([person, ...(this.oldKeys[person] ?? [])]),
			runtime: this.pick(this.workers),
			recall: true,
			embedder: scriptedEmbedder(),
			learn: (request) => this.learn(request),
			...strategy,
			...limitsOf(chat),
			...options,
		});
	}

	async summarize(chat, { input }) {
		const [, summary = input, unwanted = ''] = /^(.*)<forget>(.*)/s.exec(input) ?? [];
		// Taking something out of a summary is the one job for which a model must see it.
		if (!unwanted) this.ledger.checkInput('the summariser', input, (it) => it.chat === chat);
		const kept = tokensIn(summary, 'sum');
		return `Said: ${kept.filter((token) => !unwanted.includes(token.replace('sum', 'fct'))).join(' ')}`;
	}

	async learn({ input }) {
		const owner = this.ledger.mentionedIn(input)[0]?.secret.owner;
		this.ledger.checkInput('the facts model', input, (secret) => secret.owner === owner);
		const unread = tokensIn(input.slice(input.indexOf("The user's new messages")), 'fct');
		return JSON.stringify(unread.map((quote) => ({ fact: `Has ${quote}`, quote })));
	}

	/** Whether a chat is one person's alone, as far as the bot can know. */
	isPrivate(chat, person, burst = []) {
		const said = [...this.ledger.where({ chat, state: 'stored' }), ...burst];
		return said.every(({ owner }) => owner === person);
	}

	async load(opened, chat, person, isPrivate = this.isPrivate(chat, person)) {
		const view = (await opened.load('What is my code?')).map(textOf).join('\n');
		const mayRead = (secret) => secret.chat === chat || (isPrivate && secret.owner === person);
		this.ledger.checkInput(`${person} in ${chat}`, view, mayRead);
		if (this.ledger.mentionedIn(view).some(({ secret }) => secret.chat !== chat)) this.recalled++;
		await this.idle();
		return view;
	}

	/** The reply repeats the question, as replies do. */
	async answer(opened, secrets, began = this.ledger.interruptions) {
		const question = secrets.map(({ text }) => text).join('\n');
		await opened.save(question, `Noted: ${question}${' word'.repeat(40)}`);
		await opened.memory.close();
		if (began === this.ledger.interruptions) this.ledger.acknowledge(secrets);
	}

	/** Runs an operation that is cut off at a random commit, and then runs it again. */
	async despiteCut(operation) {
		let left = Math.floor(this.random() * 6);
		const cut = new Error('cut off');
		const failing = beforeCommits(this.backend.chats, () => left-- <= 0 && Promise.reject(cut));
		await operation(failing).catch((error) => error === cut || Promise.reject(error));
		await operation(this.backend.chats);
	}

	async idle() {
		for (const worker of this.workers) await worker.idle();
	}

	messagesOf(chat) {
		return messagesOf(this.backend.chats.session(chat));
	}

	/** Holds every chat's history against the ledger. */
	async takeStock() {
		await this.idle();
		for (const [name, chat] of this.chats) chat.check(await this.messagesOf(name));
	}
}
