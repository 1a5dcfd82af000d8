// The test's own record of one chat: what must be in its history, and what may have left it.
import { turnsIn, usersLinesIn } from './transcripts.mjs';

export class ChatLedger {
	/** The users' messages that must be stored, oldest first. */
	history = [];
	/** All messages as they were last read. */
	messages = [];
	/** Whether Max Stored Turns has deleted a turn that a summary may hold. */
	wasTrimmed = false;
	secondsSinceMessage = 0;

	constructor(name, ledger, limits) {
		this.name = name;
		this.ledger = ledger;
		this.limits = limits;
	}

	/** Checks the history against the record, and then adds the new messages to the record. */
	check(messages) {
		const lines = usersLinesIn(messages);
		const expected = this.history.filter(({ state }) => state === 'stored');
		// Trimming takes only the oldest messages, and leaves as many turns as the limit allows.
		const mayTrim = turnsIn(messages).length >= this.limits.maxTurns;
		const startsHistory = (rest) => rest.every(({ text }, index) => text === lines[index]);
		let gone = 0;
		while (!startsHistory(expected.slice(gone))) gone++;
		for (const said of expected.slice(0, gone)) {
			if (!mayTrim) this.report(said, 'was lost');
			said.leftAs = 'trimmed';
		}
		const beganWithoutUser = this.messages[0]?.isUsers === false;
		this.wasTrimmed ||= mayTrim && (gone > 0 || beganWithoutUser);
		this.history = expected.slice(gone);
		for (const line of lines.slice(this.history.length)) this.addNew(line);

		const text = messages.map((message) => message.text).join('\n');
		for (const said of this.ledger.where({ chat: this.name })) {
			if (said.state === 'pending' && said.isAcknowledged) this.report(said, 'was never stored');
			// A reply that repeats a secret may outlast it.
			const isRepeated = !said.isShort && text.includes(said.text);
			if (said.state === 'stored' && said.leftAs && !isRepeated) said.state = said.leftAs;
		}
		this.messages = messages;
	}

	addNew(text) {
		const [said] = this.ledger.where({ chat: this.name, text, state: 'pending' });
		if (!said) return this.report({ text }, 'is doubled, out of order or back from an erasure');
		said.state = 'stored';
		this.history.push(said);
		this.secondsSinceMessage = 0;
	}

	/** Undo may take messages only from the last turns that the bot answered. */
	noteUndo(count, messagesLeft) {
		const turns = turnsIn(this.messages);
		const undone = turns.filter((turn) => turn.some(({ isBots }) => isBots)).slice(-count);
		const mayGo = turns.flatMap((turn) => usersLinesIn(turn).map(() => undone.includes(turn)));
		const lines = usersLinesIn(messagesLeft);
		const kept = [];
		for (const [index, said] of this.history.entries()) {
			if (said.text === lines[kept.length]) kept.push(said);
			else if (mayGo[index]) said.state = this.wasTrimmed ? 'undoneUnderSummary' : 'erased';
			else this.report(said, 'was lost to an undo');
		}
		this.history = kept;
	}

	/** A chat may expire only as a whole, and only once its time to live has passed. */
	noteTime(seconds, messagesLeft) {
		this.secondsSinceMessage += seconds;
		const { ttlSeconds = Infinity } = this.limits;
		if (messagesLeft.length > 0 || this.secondsSinceMessage < ttlSeconds) return;
		for (const state of ['stored', 'trimmed'])
			this.ledger.become('expired', this.ledger.where({ chat: this.name, state }));
	}

	report({ text }, fault) {
		this.ledger.violations.push(`"${text}" in ${this.name} ${fault}`);
	}
}
