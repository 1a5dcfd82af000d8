// The one assembly of a memory, for the nodes, the tests and the benchmark alike.
import type { Composition } from './agent/compose';
import { SessionMemory } from './agent/memory';
import type { RoundOptions } from './agent/round';
import { plainRun, type Run } from './agent/run';
import type { ManagerEdit } from './conversation/chat-history';
import { FactsSource } from './features/facts/source';
import type { PassedFiles } from './features/files/show';
import { DEFAULT_SUMMARY_PROMPT } from './features/summary/prompt';
import { SummarySource } from './features/summary/source';
import { type WindowSettings, windowSource } from './features/window/window';
import { KINDS } from './kinds';
import { registeredOnly } from './lifecycle/registered-only';
import type { AskModel } from './models/chat-model';
import type { Embedder } from './runtime/embedder';
import type { Observer } from './runtime/observer';
import type { Runtime } from './runtime/runtime';
import { sessionOf } from './scope/keys';
import type { Scope, ViewPolicy } from './scope/scope';
import { userWithKey } from './scope/user';
import type { Session, Store } from './storage/contract';
import { MemoryError } from './util/errors';
import type { Timestamps } from './view/timestamps';

export { SessionMemory } from './agent/memory';
export { Runtime } from './runtime/runtime';

/** Plain JSON, so that a host can keep it between an agent's rounds. */
export interface Settings {
	/** A summary when missing. */
	window?: WindowSettings;
	/** The most that the model is given in all. 0 is no limit. */
	maxTokens: number;
	/** The most that a summary and the turns beside it take. */
	summaryAndTurnsTokens?: number;
	/** '' for the default. */
	summaryPrompt?: string;
	/** For the memory's own model. */
	modelTimeoutMs: number;
	/** How much it can read and write in one call. Missing or 0 for a large model. */
	modelContextTokens?: number;
	ttlSeconds: number;
	maxStoredTurns: number;
	/** How long uploaded files are stored. Missing or 0 stores only their names. */
	keepFilesSeconds?: number;
	policy: ViewPolicy;
	/** Reading the whole conversation gives no tool calls or results. */
	readsOnlySpeech?: boolean;
	timestamps: Timestamps;
	timeZone: string;
	recall?: { tokens: number };
	facts?: { tokens: number; instructions: string; ttlSeconds: number };
	/** The agent may use what another workflow's agent has stored about the same user. */
	shareUsers?: boolean;
}

export interface Assembly extends Partial<
	Pick<RoundOptions, 'question' | 'structuredOutput' | 'onEmpty' | 'bursts' | 'memoryTools'>
> {
	store: Store;
	key: string;
	namespace: string;
	userKey?: string;
	userName?: string;
	route?: Scope['route'];
	settings: Settings;
	runtime: Runtime;
	observer: Observer;
	run?: Run;
	execution?: string;
	/** The ID of the workflow, where the memory serves its agent, its Memory Tool or its gate. */
	workflow?: string;
	/** The memory serves an agent and has the option User Key, even if that is empty for this item. */
	identifiesUsers?: boolean;
	/** Needed for a summary and for facts. */
	askModel?: AskModel;
	/** Sets that model up, for a call that may begin after the execution has ended. */
	prepareModel?: () => Promise<void>;
	embedder?: Embedder;
	models?: Scope['models'];
	edit?: ManagerEdit;
	passedFiles?: PassedFiles;
}

/** Less than this is the time that an answer took on its way. */
const LEAST_SKEW_MS = 2000;

function scopeOf(assembly: Assembly): Scope {
	const { key, namespace, userKey, settings, runtime, observer, execution } = assembly;
	const store = registeredOnly(assembly.store, KINDS);
	const plain = sessionOf(store, key, namespace);
	let skew = 0;
	const session: Session = {
		id: plain.id,
		storedKey: () => plain.storedKey(),
		commit: (commit) => plain.commit(commit),
		async read(query) {
			const asked = runtime.now();
			const snapshot = await plain.read(query);
			const ahead = snapshot.now - Math.min(Math.max(snapshot.now, asked), runtime.now());
			skew = Math.abs(ahead) < LEAST_SKEW_MS ? 0 : ahead;
			return snapshot;
		},
	};
	const { policy, timeZone, ttlSeconds, maxStoredTurns: maxTurns } = settings;
	return {
		store,
		session,
		key,
		namespace,
		runtime,
		observer,
		policy,
		timeZone,
		execution,
		kinds: KINDS,
		workflow: assembly.workflow,
		sharesUsers: settings.shareUsers,
		identifiesUsers: assembly.identifiesUsers,
		userName: assembly.userName,
		route: assembly.route,
		embedder: assembly.embedder,
		models: assembly.models,
		user: userKey === undefined ? undefined : userWithKey(store, namespace, userKey),
		retention: {
			ttlSeconds,
			maxTurns,
			fileSeconds: settings.keepFilesSeconds ?? 0,
			summarizedOnly: !settings.window,
			userTtlSeconds: settings.facts?.ttlSeconds,
		},
		now: () => runtime.now() + skew,
	};
}

const noModel: AskModel = () =>
	Promise.reject(
		new MemoryError('the memory has no model', 'Connect a chat model to the memory node.'),
	);

function compositionOf(
	scope: Scope,
	{ settings, askModel: ask = noModel, prepareModel: prepare, memoryTools, passedFiles }: Assembly,
	run: Run,
): Composition {
	const { window, maxTokens, timestamps, recall, facts } = settings;
	const model = {
		ask,
		timeoutMs: settings.modelTimeoutMs,
		contextTokens: settings.modelContextTokens,
	};
	const instructions = settings.summaryPrompt || DEFAULT_SUMMARY_PROMPT;
	const { user } = scope;
	return {
		maxTokens,
		timestamps,
		recent: window
			? windowSource(scope, window)
			: new SummarySource(scope, { ...model, instructions }, !run.isResumed),
		recentTokens: settings.summaryAndTurnsTokens,
		passedFiles,
		recallTokens: recall?.tokens,
		facts: facts &&
			user && {
				tokens: facts.tokens,
				source: new FactsSource(scope, user, {
					...facts,
					...model,
					prepare,
					mayLearn: !run.isResumed,
					canSearch: memoryTools !== undefined,
				}),
			},
	};
}

export function openMemory(assembly: Assembly): SessionMemory {
	const { run = plainRun(), question = (input) => input, bursts = [] } = assembly;
	const { structuredOutput, onEmpty, edit, memoryTools } = assembly;
	const scope = scopeOf(assembly);
	const composition = compositionOf(scope, assembly, run);
	return new SessionMemory({
		scope,
		composition,
		run,
		question,
		bursts,
		structuredOutput,
		onEmpty,
		edit,
		readsOnlySpeech: assembly.settings.readsOnlySpeech,
		memoryTools,
	});
}
