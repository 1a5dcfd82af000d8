import { openMemory as assemble, Runtime, SessionMemory } from '#core/index';
import { ProcessCache } from '#core/storage/in-process/cache';
import { inProcessChatStore } from '#core/storage/in-process/store';

const cache = new ProcessCache(256 * 2 ** 20);
const sharedRuntime = new Runtime();
let stores = 0;

export function freshStore() {
	return inProcessChatStore(cache, `scripts ${++stores}`);
}

/**
 * The memory without n8n, with the defaults of the nodes' version 1. `summarize` selects a summary,
 * and `learn` turns on facts. Both stand for the memory's model. Another `runtime` is another worker.
 * With a summary, `maxTokens` is Max Token Limit, and `maxTokensInAll` is the limit on the whole.
 */
export function openMemory(store, key = 'key', options = {}) {
	const { turns = 5, step = 1, summarize, learn, recall, recallTokens = 1500 } = options;
	const { toolMessages = 'shorten', toolResultTokens = 500 } = options;
	const settings = {
		window: summarize ? undefined : { turns, step },
		maxTokens: (summarize ? options.maxTokensInAll : options.maxTokens) ?? 0,
		summaryAndTurnsTokens: summarize ? (options.maxTokens ?? 2000) : undefined,
		modelTimeoutMs: options.timeoutMs ?? 60_000,
		modelContextTokens: options.contextTokens,
		ttlSeconds: options.ttlSeconds ?? 0,
		maxStoredTurns: options.maxTurns ?? 0,
		keepFilesSeconds: options.keepFilesFor ?? 0,
		policy: { toolMessages, toolResultTokens },
		timestamps: options.timestamps ?? 'off',
		timeZone: options.timeZone ?? 'UTC',
		shareUsers: options.shareUsers,
		recall: recall ? { tokens: recallTokens } : undefined,
		facts: learn && {
			tokens: options.factTokens ?? 400,
			instructions: options.factInstructions ?? '',
			ttlSeconds: options.userTTL ?? 0,
		},
	};
	const warnings = [];
	const reports = [];
	const observer = {
		step: (action, work) => work((facts) => reports.push({ action, ...facts })),
		warn: (message) => warnings.push(message),
	};
	const askModel = (request) =>
		(request.input.startsWith('Known facts') ? learn : summarize)(request);
	const memory = assemble({
		namespace: '',
		runtime: sharedRuntime,
		...options,
		...{ store, key, settings, observer, askModel },
	});
	const load = async (input) => (await memory.loadMemoryVariables({ input })).chat_history;
	const save = (input, output) => memory.saveContext({ input }, { output });

	return {
		memory,
		scope: SessionMemory.scopeOf(memory),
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
