import { SummaryStrategy } from '../../dist/core/context/summary/strategy.js';
import { DEFAULT_SUMMARY_PROMPT } from '../../dist/core/context/summary/prompt.js';
import { windowStrategy } from '../../dist/core/context/window.js';
import { SessionMemory } from '../../dist/core/memory.js';
import { ProcessCache } from '../../dist/core/stores/in-process/cache.js';
import { inProcessChatStore } from '../../dist/core/stores/in-process/sessions.js';

const cache = new ProcessCache(256 * 2 ** 20);
let sessions = 0;

export function freshSession() {
	return inProcessChatStore(cache, 'scripts').session(String(++sessions));
}

/** The built memory without n8n, with the nodes' defaults. `summarize` selects the summary strategy. */
export function openMemory(session, options = {}) {
	const { turns = 5, maxTokens, summarize, timeoutMs = 60_000, ttlSeconds = 0, maxTurns } = options;
	const { toolMessages = 'shorten', toolResultTokens = 500, dropSignedThinking } = options;
	const policy = { toolMessages, toolResultTokens, dropSignedThinking };
	const recall = options.recall && {
		tokens: options.recallTokens ?? 1500,
		question: (input) => input,
	};
	const warnings = [];
	const reports = [];
	const observer = {
		step: (action, work) => work((facts) => reports.push({ action, ...facts })),
		quietly: (work) => work(),
		warn: (message) => warnings.push(message),
	};
	const summary = { maxTokens: maxTokens ?? 2000, policy, recall, timeoutMs, summarize };
	const strategy = summarize
		? new SummaryStrategy(
				session,
				{ ...summary, instructions: DEFAULT_SUMMARY_PROMPT, turn: { foldStarted: false } },
				observer,
			)
		: windowStrategy(session, { turns, maxTokens: maxTokens ?? 0, policy, recall });
	const retention = { ttlSeconds, maxTurns, foldedOnly: !!summarize };
	const memory = new SessionMemory({
		session,
		strategy,
		observer,
		retention,
		structuredOutput: options.structuredOutput,
	});
	const load = async (input) => (await memory.loadMemoryVariables({ input })).chat_history;
	const save = (input, output) => memory.saveContext({ input }, { output });

	return {
		memory,
		warnings,
		reports,
		load,
		save,
		/** One turn as an agent makes it. Gives what the model saw. */
		async turn(input, output, whileAnswering) {
			const view = await load(input);
			await whileAnswering?.();
			await save(input, output);
			await memory.close();
			return view;
		},
	};
}
