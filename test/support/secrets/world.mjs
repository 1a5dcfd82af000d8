// Three people, their private chats and two groups, on two workers with every feature on.
import { Runtime } from '#core/index';
import { openMemory } from '../../../scripts/lib/memory.mjs';
import { textOf } from '../../../scripts/lib/validity.mjs';
import { transcript } from '../entries.mjs';
import { scriptedEmbedder } from '../recall.mjs';
import { beforeCommits } from '../watching.mjs';
import { Ledger, tokensIn } from './ledger.mjs';

export const PEOPLE = ['u0', 'u1', 'u2'];
export const GROUPS = ['group-brief', 'group-long'];
const CHATS = [...GROUPS, ...PEOPLE.flatMap((person) => [`${person}-brief`, `${person}-long`])];

export class World {
	ledger = new Ledger();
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

	/** A brief chat has a window and expires. A long one has a summary. Both are trimmed. */
	open(chat, person, options, store = this.backend.chats) {
		const strategy = chat.endsWith('brief')
			? { turns: 1, ttlSeconds: 100, maxTurns: 3 }
			: { summarize: (request) => this.summarize(chat, request), maxTokens: 900, maxTurns: 2 };
		return openMemory(store, chat, {
			userKey: this.pick([person, ...(this.oldKeys[person] ?? [])]),
			runtime: this.pick(this.workers),
			recall: true,
			embedder: scriptedEmbedder(),
			learn: (request) => this.learn(request),
			...strategy,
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
	}

	/** The reply repeats the question, as replies do. */
	async answer(opened, secrets) {
		const question = secrets.map(({ text }) => text).join('\n');
		await opened.save(question, `Noted: ${question}${' word'.repeat(40)}`);
		await opened.memory.close();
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

	/** Notes which messages are stored now. Those that have gone get the state `gone`. */
	async takeStock(gone) {
		for (const chat of CHATS) {
			const lines = await transcript(this.backend.chats.session(chat));
			const [stored, said] = [lines.join('\n'), lines.filter((line) => line.startsWith('My code'))];
			if (gone === 'expired' && chat.endsWith('brief') && !stored)
				this.ledger.become('expired', this.ledger.where({ chat, state: 'trimmed' }));
			for (const secret of this.ledger.where({ chat })) {
				const isThere = stored.includes(secret.text);
				if (said.filter((line) => line.includes(secret.text)).length > 1)
					this.ledger.violations.push(`message ${secret.id} of ${chat} was doubled`);
				if (isThere && secret.state === 'pending') secret.state = 'stored';
				if (isThere || secret.state !== 'stored') continue;
				if (!gone) this.ledger.violations.push(`message ${secret.id} of ${chat} was lost`);
				secret.state = gone ?? 'erased';
			}
		}
	}
}
