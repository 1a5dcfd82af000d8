// A random day at the gate, with failing models, refused sends, outages, kills, Retry and redeliveries. The
// ledger notes what the customer wrote and what reached them, and never asks the product for either.
import { describe, expect, test } from 'vitest';

import { endLease, recordFailedSend } from '#core/features/gate/lease';
import { pause, resume } from '#core/features/hand-off/take-over';
import { beginReply, endReply } from '#core/operations/reply';
import { BACKENDS, closing, unique } from '../support/backends.mjs';
import { openChat } from '../support/chat.mjs';
import { withSessions } from '../support/watching.mjs';

const SEEDS = [7, 80_808];
const CHATS = 4;
const ROUNDS = 14;
/** Where an execution ends. In an outage, it cannot even store that it has failed. */
const FATES = [
	...Array(3).fill('well'),
	'outage while waiting',
	'killed before the agent',
	'model fails',
	'outage at the save',
	'killed before the reply gate',
	'send fails',
];

function randomFrom(seed) {
	return () => (seed = (seed * 48271) % 2147483647) / 2147483647;
}

class Ledger {
	accepted = [];
	delivered = [];
	/** The customer has written since the last reply that reached them. */
	isOwed = false;
	/** The questions that a delivered reply of the bot was written for. */
	answered = [];

	accept(text) {
		this.accepted.push(text);
		this.isOwed = true;
	}

	deliver(text) {
		this.delivered.push(text);
		this.isOwed = false;
	}
}

/** One conversation, on a store that can be down for it. */
class Customer {
	ledger = new Ledger();
	isDown = false;
	replies = 0;
	/** The owner may press Retry on any failed execution, at any later time. */
	oldRetries = [];

	constructor(store, pick, seen) {
		this.pick = pick;
		this.seen = seen;
		const unlessDown = (call) => (this.isDown ? Promise.reject(new Error('down')) : call());
		this.chat = openChat(
			withSessions(store, (session) => ({
				id: session.id,
				storedKey: () => session.storedKey(),
				read: (query) => unlessDown(() => session.read(query)),
				commit: (commit) => unlessDown(() => session.commit(commit)),
			})),
		);
	}

	async duringOutage(step) {
		this.isDown = true;
		await expect(step()).rejects.toThrow('down');
		this.isDown = false;
	}

	nextFate() {
		const fate = this.pick(FATES);
		this.seen.add(fate);
		return fate;
	}

	/** Each of these steps gives what n8n's Retry would do, if the execution can be retried. */
	async fromGate(message, fate = this.nextFate()) {
		const run = this.chat.execution();
		const entry = await run.enter(message.text, message);
		if (!entry.exit && fate === 'outage while waiting') {
			await this.duringOutage(() => run.leave(entry));
			return () => this.fromGate(message);
		}
		const { exit } = await run.leave(entry);
		if (exit !== 'ready' || fate === 'killed before the agent') return undefined;
		return await this.fromAgent(run, fate);
	}

	async fromAgent(run, fate = this.nextFate()) {
		const [ticket] = run.bursts;
		const question = ticket.messages.map(({ text }) => text).join('\n');
		const reply = `r${++this.replies}`;
		const retry = () => this.fromAgent(this.chat.retry(run));
		const shown = (await run.think()).flatMap((text) => text.split('\n'));
		for (const { text } of ticket.messages) expect(shown, 'the history').not.toContain(text);
		if (fate === 'model fails')
			return await endLease(run.scope, ticket, 'failed').then(() => retry);
		if (fate === 'outage at the save')
			return await this.duringOutage(() => run.save(question, reply)).then(() => retry);
		await run.save(question, reply);
		if (fate === 'killed before the reply gate') return undefined;
		if ((await run.reply(reply)).exit !== 'ready') return undefined;
		expect(this.ledger.answered, 'the answered questions').not.toContain(question);
		if (fate === 'send fails') return await recordFailedSend(run.scope, run.bursts);
		this.ledger.deliver(reply);
		this.ledger.answered.push(question);
		return undefined;
	}

	/** Gives what may follow later. */
	async write() {
		const text = `q${this.ledger.accepted.length + 1}`;
		const message = { text, messageId: text, token: unique() };
		this.ledger.accept(text);
		const retry = await this.fromGate(message);
		if (retry) this.oldRetries.push(retry);
		const redeliver = () => this.fromGate({ ...message, token: unique() });
		const [name, followUp] = this.pick([['nothing'], ['Retry', retry], ['redelivery', redeliver]]);
		if (followUp) this.seen.add(name);
		return followUp;
	}

	async retryOldFailure() {
		const retry = this.pick(this.oldRetries);
		if (retry) this.seen.add('old Retry');
		await retry?.();
	}

	async colleagueWrites() {
		const { scope } = this.chat.execution();
		const reply = { id: unique(), text: `r${++this.replies}`, author: 'desk' };
		const outcome = this.pick(['sent', 'uncertain']);
		await pause(scope, 0);
		await beginReply(scope, reply.id);
		await endReply(scope, reply, outcome);
		if (outcome === 'sent') this.ledger.deliver(reply.text);
		if (this.pick([true, true, false])) await resume(scope);
	}

	async check() {
		const { accepted, delivered, isOwed } = this.ledger;
		const row = await this.chat.listed();
		const isShownToStaff =
			!!(await this.chat.listed('failed')) || !!(await this.chat.listed('waiting'));
		const messages = await this.chat.messages();
		const questions = messages.filter(({ role }) => role === 'user');
		const replies = messages.filter(({ role }) => role !== 'user');
		const isCertain = ({ delivery }) => delivery === undefined;

		expect(questions.flatMap(({ text }) => text.split('\n'))).toEqual(accepted);
		expect(replies.filter(isCertain).map(({ text }) => text)).toEqual(delivered);
		if (isOwed) expect(isShownToStaff, `${accepted.at(-1)} is shown to staff`).toBe(true);
		if (!isOwed && isCertain(replies.at(-1)))
			expect(row.failed, 'an answered chat has failed').toBe(false);
	}
}

describe.each(BACKENDS)('%s', (_name, open) => {
	test.each(SEEDS)(
		'with seed %i, every accepted message is answered or shown to staff',
		async (seed) => {
			const backend = closing(open());
			const random = randomFrom(seed);
			const pick = (choices) => choices[Math.floor(random() * choices.length)];
			const seen = new Set();
			const customers = Array.from(
				{ length: CHATS },
				() => new Customer(backend.chats, pick, seen),
			);

			for (let round = 0; round < ROUNDS; round++) {
				const followUps = [];
				for (const customer of customers) {
					const isColleaguesTurn = round > 0 && random() < 0.2;
					followUps.push(await (isColleaguesTurn ? customer.colleagueWrites() : customer.write()));
				}
				await backend.age(13);
				// Whether staff have looked decides who finds the dead executions first.
				for (const customer of customers) if (random() < 0.5) await customer.check();
				for (const followUp of followUps) await followUp?.();
				await backend.age(13);
				for (const customer of customers) if (random() < 0.5) await customer.retryOldFailure();
				await backend.age(13);
				for (const customer of customers) await customer.check();
			}
			expect([...seen]).toEqual(
				expect.arrayContaining([...FATES, 'Retry', 'old Retry', 'redelivery']),
			);
		},
	);
});
