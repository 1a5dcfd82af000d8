import { type IDataObject, type ISupplyDataFunctions, NodeOperationError } from 'n8n-workflow';

import { callsOf, type Message, textOf } from '../../../core/messages/message';
import { countMessages } from '../../../core/messages/tokens';
import type { Action, Observer, Report } from '../../../core/runtime/observer';
import type { Scope } from '../../../core/scope/scope';
import { addHint, toNodeError } from '../errors';
import { type Purpose, takeUsage, type Usage } from './model-usage';
import { whatHappened } from './what-happened';

/** The log is saved with every execution, so one huge message must not be copied into each. */
const MAX_LOGGED_CHARS = 10_000;
const MAX_COUNTED_TOKENS = 50_000;
const MAX_USER_KEY_CHARS = 100;

/**
 * The action names in the log. Those that n8n's own memories have are kept, because workflows may filter on
 * them.
 */
const ACTIONS: Record<Action, string> = {
	load: 'loadMemoryVariables',
	save: 'saveContext',
	read: 'getMessages',
	clear: 'clear',
	edit: 'editMessages',
	summarize: 'summarize',
	learn: 'learnFacts',
};

/** For each action, the model whose token usage its log entry shows. */
const MODELS: Partial<Record<Action, Purpose>> = {
	load: 'embeddings',
	save: 'embeddings',
	summarize: 'summary',
	learn: 'facts',
};

const ROLES = { human: 'user', ai: 'assistant', system: 'system', tool: 'tool' };

function clipped(text: string): string {
	if (text.length <= MAX_LOGGED_CHARS) return text;
	const rest = text.length - MAX_LOGGED_CHARS;
	return `${text.slice(0, MAX_LOGGED_CHARS).toWellFormed()}… [${rest} more characters, not logged]`;
}

function logged(message: Message): IDataObject {
	const calls = callsOf(message).map(({ name, args }) =>
		clipped(`${name} ${JSON.stringify(args)}`),
	);
	const content = clipped(textOf(message.content));
	return { role: ROLES[message.type], content, ...(calls.length > 0 && { toolCalls: calls }) };
}

/** The size of the newest turns is what remains of the total, so that they are not counted twice. */
async function tokensByPart(total: number, parts: NonNullable<Report['parts']>) {
	const sizes: Record<string, number> & { turns: number } = { turns: total };
	for (const [name, messages] of Object.entries(parts)) {
		if (!messages?.length) continue;
		const size = await countMessages(messages);
		sizes[name] = size;
		sizes.turns -= size;
	}
	return sizes;
}

async function detailOf(report: Report): Promise<IDataObject & { tokens?: number | string }> {
	const { messages, turns, parts, ...rest } = report;
	if (!messages) return rest;
	const tokens = await countMessages(messages, MAX_COUNTED_TOKENS);
	const isCounted = tokens <= MAX_COUNTED_TOKENS;
	return {
		messages: messages.map(logged),
		turns,
		tokens: isCounted ? tokens : `over ${MAX_COUNTED_TOKENS}`,
		...(parts && isCounted && { tokensByPart: await tokensByPart(tokens, parts) }),
		...rest,
	};
}

/** Draws each step as a run of the sub-node, and puts errors and warnings on it. */
export class EditorLog implements Observer {
	/** The conversation and user that the entries are about. It is set once the memory is open. */
	subject?: { scope: Scope; keyPrefix: string; hasUserKey: boolean };

	private readonly hinted = new Set<string>();
	private unlogged: string[] = [];

	constructor(private readonly ctx: ISupplyDataFunctions) {}

	warn(message: string, type: 'warning' | 'info' = 'warning'): void {
		if (this.hinted.has(message)) return;
		this.hinted.add(message);
		this.unlogged.push(message);
		addHint(this.ctx, message, type);
	}

	async step<T>(action: Action, work: (report: (done: Report) => void) => Promise<T>): Promise<T> {
		const index = this.begin(ACTIONS[action]);
		try {
			// A summary call that ended after the last reply has not been logged yet.
			const earlier = action === 'load' && this.takeUsage('summary');
			let report: Report = {};
			const result = await work((done) => (report = done));
			const usage = { ...earlier, ...this.takeUsage(MODELS[action]) };
			const warnings = this.unlogged.splice(0);
			const detail = await detailOf(report);
			const userKey = this.userKey();
			// The editor's table shows only the first columns. The heading comes last, because the input pane shows
			// it too.
			const json = {
				whatHappened: whatHappened(action, report, { tokens: detail.tokens, userKey, usage }),
				...(warnings.length > 0 && { warnings }),
				...detail,
				...(Object.keys(usage).length > 0 && { modelTokens: usage }),

				...this.heading(ACTIONS[action]),
			};
			this.ctx.addOutputData('ai_memory', index, [[{ json }]]);
			return result;
		} catch (error) {
			throw this.fail(error, index);
		}
	}

	/** Shows an error on this node, and returns it in the form that the agent rethrows unchanged. */
	fail(error: unknown, index = this.begin('start')): NodeOperationError {
		const failure = toNodeError(this.ctx.getNode(), error, { functionality: 'configuration-node' });
		this.ctx.addOutputData('ai_memory', index, failure);
		return failure;
	}

	private begin(action: string): number {
		return this.ctx.addInputData('ai_memory', [[{ json: this.heading(action) }]]).index;
	}

	private heading(action: string): IDataObject {
		const { subject } = this;
		if (!subject) return { action };
		const sessionKey = subject.keyPrefix + subject.scope.session.storedKey();
		return { action, sessionKey, ...(subject.hasUserKey && { userKey: this.userKey() }) };
	}

	/** Null for an anonymous visitor, and undefined for a memory that has no User Key. */
	private userKey(): string | null | undefined {
		if (!this.subject?.hasUserKey) return undefined;
		const { user } = this.subject.scope;
		return user ? (user.key ?? user.id).slice(0, MAX_USER_KEY_CHARS).toWellFormed() : null;
	}

	private takeUsage(purpose?: Purpose): Usage {
		return this.subject && purpose ? takeUsage(this.subject.scope, purpose) : {};
	}
}
