// What the model-based test knows of every secret that was planted, and who may still see it.

/**
 * Each message has three tokens. No model keeps the first, the summariser keeps the second, and the
 * facts model the third. So a token that turns up tells which copy it came from.
 */
const TOKEN = /\b(raw|sum|fct)(\d+)x\b/g;

/** By what has become of a message, the tokens that may still exist. */
const REMAINS = {
	pending: ['raw', 'sum', 'fct'],
	stored: ['raw', 'sum', 'fct'],
	trimmed: ['sum', 'fct'],
	expired: ['fct'],
	undoneUnderSummary: ['sum'],
	erased: [],
};

export const tokensIn = (text, kind) =>
	[...new Set(text.match(TOKEN))].filter((token) => token.startsWith(kind ?? ''));

export class Ledger {
	secrets = [];
	violations = [];
	/** Counts erasures and waits. After one, a run that was under way may rightly store nothing. */
	interruptions = 0;

	plant(owner, chat) {
		const id = this.secrets.length;
		const text = `My code is raw${id}x sum${id}x fct${id}x. Is it ok now?`;
		this.secrets.push({ id, owner, chat, text, state: 'pending' });
		return this.secrets[id];
	}

	/** A message without a secret, whose text others have too. */
	sayShort(owner, chat, text) {
		return Object.assign(this.plant(owner, chat), { text, isShort: true });
	}

	/**
	 * The bot's repeat of a secret's fact. It is a message of its own, so it may outlast the original. In
	 * capitals it is no token for those checks, and only forgetting must reach it.
	 */
	echo({ id }) {
		return `FCT${id}X`;
	}

	/** From now on it is a fault if these messages were never stored. */
	acknowledge(secrets) {
		for (const secret of secrets) secret.isAcknowledged = true;
	}

	where(wanted) {
		return this.secrets.filter((secret) =>
			Object.entries(wanted).every(([field, value]) => secret[field] === value),
		);
	}

	become(state, secrets) {
		for (const secret of secrets) if (secret.state !== 'erased') secret.state = state;
	}

	forget(text) {
		for (const { secret } of this.mentionedIn(text)) secret.isForgotten = true;
	}

	/** The fact itself was named, so its repeats are forgotten too. */
	forgetFact(text) {
		this.forget(text);
		for (const { secret } of this.mentionedIn(text)) secret.isFactForgotten = true;
	}

	mentionedIn(text) {
		return [...text.matchAll(TOKEN)].map(([token, kind, id]) => ({
			token,
			kind,
			secret: this.secrets[id],
		}));
	}

	checkBytes(dump) {
		for (const { token, kind, secret } of this.mentionedIn(dump)) {
			if (!REMAINS[secret.state].includes(kind))
				this.violations.push(`the store holds ${token}, which is ${secret.state}`);
		}
	}

	/** `mayRead` says whether a secret is any of this reader's business. */
	checkInput(reader, text, mayRead) {
		for (const [echo, id] of text.matchAll(/FCT(\d+)X/g)) {
			if (this.secrets[id].isFactForgotten)
				this.violations.push(`${reader} got ${echo}, which is forgotten`);
		}
		for (const { token, kind, secret } of this.mentionedIn(text)) {
			const fault =
				(!REMAINS[secret.state].includes(kind) && secret.state) ||
				(secret.isForgotten && 'forgotten') ||
				(!mayRead(secret) && `${secret.owner}'s, from ${secret.chat}`);
			if (fault) this.violations.push(`${reader} got ${token}, which is ${fault}`);
		}
	}
}
