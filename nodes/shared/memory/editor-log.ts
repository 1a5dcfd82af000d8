import { type IDataObject, type ISupplyDataFunctions, NodeOperationError } from 'n8n-workflow';

import { callsOf, type Message, textOf } from '../../../core/messages/message';
import { countMessages } from '../../../core/messages/tokens';
import type { Action, Observer, Report } from '../../../core/observer';
import { addHint, toNodeError } from '../errors';

/** The log is saved with every execution, so one huge message must not be copied into each. */
const MAX_LOGGED_CHARS = 10_000;
const MAX_COUNTED_TOKENS = 50_000;

/** n8n's own names, which people may already filter on. */
const ACTIONS: Record<Action, string> = {
	load: 'loadMemoryVariables',
	save: 'saveContext',
	read: 'getMessages',
	clear: 'clear',
	edit: 'editMessages',
	summarize: 'summarize',
	learn: 'learnFacts',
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

async function describe({
	messages,
	turns,
	parts: _parts,
	...facts
}: Report): Promise<IDataObject> {
	if (!messages) return facts;
	const tokens = await countMessages(messages, MAX_COUNTED_TOKENS);
	return {
		turns,
		tokens: tokens > MAX_COUNTED_TOKENS ? `over ${MAX_COUNTED_TOKENS}` : tokens,
		messages: messages.map(logged),
		...facts,
	};
}

/** Draws each step as a run of the sub-node, and puts errors and warnings on it. */
export class EditorLog implements Observer {
	storedKey: () => string | undefined = () => undefined;
	/** Who else sees this user's memory. */
	sharing?: string;

	private readonly hinted = new Set<string>();
	private unlogged: string[] = [];

	constructor(private readonly ctx: ISupplyDataFunctions) {}

	warn(message: string, type: 'warning' | 'info' = 'warning'): void {
		if (this.hinted.has(message)) return;
		this.hinted.add(message);
		this.unlogged.push(message);
		addHint(this.ctx, message, type);
	}

	async step<T>(action: Action, work: (report: (facts: Report) => void) => Promise<T>): Promise<T> {
		const index = this.begin(ACTIONS[action]);
		try {
			let facts: Report = {};
			const result = await work((reported) => (facts = reported));
			const warnings = this.unlogged.splice(0);
			// The editor's table shows only the first columns, and the input pane has the last two.
			const json = {
				...(warnings.length > 0 && { warnings }),
				...(await describe(facts)),
				...(action === 'load' && this.sharing && { sharing: this.sharing }),
				action: ACTIONS[action],
				sessionKey: this.storedKey(),
			};
			this.ctx.addOutputData('ai_memory', index, [[{ json }]]);
			return result;
		} catch (error) {
			throw this.fail(error, index);
		}
	}

	/** Shows an error on this node, and gives it in the form that the agent passes on unchanged. */
	fail(error: unknown, index = this.begin('start')): NodeOperationError {
		const failure = toNodeError(this.ctx.getNode(), error, { functionality: 'configuration-node' });
		this.ctx.addOutputData('ai_memory', index, failure);
		return failure;
	}

	private begin(action: string): number {
		const json = { action, sessionKey: this.storedKey() };
		return this.ctx.addInputData('ai_memory', [[{ json }]]).index;
	}
}
