import type { ISupplyDataFunctions, SupplyData } from 'n8n-workflow';

import { openMemory, SessionMemory } from '../../../core';
import { sessionOf } from '../../../core/scope/keys';
import { asObject } from '../../../core/util/json';
import { watchForFailedSend } from '../failed-send';
import { beginAgentRound, burstsFor } from '../gate-turn';
import { asksPerItem, keysOfCaller, managerEdit, servesBot, talksWithUser } from '../host/caller';
import { callerOf, ownNode } from '../host/internals';
import { memoryToolsOf } from '../host/memory-tool';
import { passedFilesOf } from '../host/passed-files';
import { nonBlankText } from '../host/prompt';
import { joinRun } from '../host/run';
import { readSizedParameter } from '../parameters';
import { runtime } from '../runtime';
import { sharedKeyHint } from '../session-key/address';
import { recordAddress } from '../session-key/replied-to';
import { isLocal, STORES } from '../stores/descriptors';
import { EditorLog } from './editor-log';
import { embedderOf } from './embeddings';
import { emptyConversationAdvice } from './look-alike';
import { FACTS_NEED_USER, toolsNeedUser } from './missing-user';
import { type RecordUsage, recordUsage } from './model-usage';
import { pinnedNamespace } from './node-names';
import { ownModel } from './own-model';
import { templateWarning } from './prompt-template';
import { routeOf } from './route';
import { registerWiring } from './scope-input';
import { checkSecondMemories } from './second-memory';
import { addressSpecOf, type MemoryKind, type MemorySettings, readSettings } from './settings';

function questionOf({ core, query, agentPrompt }: MemorySettings, log: EditorLog) {
	return (input: string | undefined) => {
		const question = query ?? input ?? agentPrompt;
		if (!question && core.recall) {
			log.warn(
				"Recall found no question to search for. Under Options, set Recall Query to the user's message.",
			);
		}
		return question;
	};
}

async function assemble(
	ctx: ISupplyDataFunctions,
	itemIndex: number,
	kind: MemoryKind,
	log: EditorLog,
): Promise<SupplyData> {
	const node = ownNode(ctx);
	const local = isLocal(kind.store) ? await STORES[kind.store].open(ctx, itemIndex) : undefined;
	const namespace = local && (await pinnedNamespace(ctx, local.chatStore('')));
	const { run, settings } = joinRun(ctx, () => readSettings(ctx, itemIndex, kind, namespace));
	const { address, core } = settings;
	recordAddress(ctx, itemIndex, address);
	const backend = local ?? (await STORES[kind.store].open(ctx, itemIndex));
	const store = backend.chatStore(address.place);

	const spec = addressSpecOf(ctx, itemIndex, kind.store);
	// A fixed key on a Conversations node picks one chat on purpose, so it needs no hint.
	const hint =
		Object.values(keysOfCaller(callerOf(ctx))).every((key) => key === undefined) &&
		sharedKeyHint(spec);
	if (hint) log.warn(hint, 'info');
	const { warnings = [] } = settings;
	for (const warning of [...warnings, backend.warning, store.notice?.(), address.userWarning])
		if (warning) log.warn(warning);
	const template = core.facts && !settings.recording.isSubAgent && templateWarning(ctx);
	if (template) log.warn(template);
	const wiringWarnings = await checkSecondMemories(ctx, itemIndex, local && store);
	// A group on a messaging channel has no user on purpose.
	if (!spec.user?.raw && (spec.user || !address.chat)) {
		if (core.facts) log.warn(FACTS_NEED_USER);
		wiringWarnings.push(...toolsNeedUser(ctx));
	}
	for (const warning of wiringWarnings) log.warn(warning);

	const onUsage: RecordUsage = (purpose, tokens) => recordUsage(scope, purpose, tokens);
	const model = !core.window || core.facts ? ownModel(ctx, !core.window, onUsage) : undefined;
	// Conversations writes no log entry, so what its Import embeds is not counted.
	const isLogged = !asksPerItem(callerOf(ctx));
	const embedder = settings.recallByMeaning
		? embedderOf(ctx, isLogged ? onUsage : undefined)
		: undefined;
	const contextTokens = core.modelContextTokens || model?.contextTokens;
	const session = sessionOf(store, address.key, address.namespace);
	const bursts = burstsFor(ctx, session);
	const memory = openMemory({
		store,
		key: address.key,
		namespace: address.namespace,
		userKey: address.user,
		userName: settings.userName,
		route: routeOf(ctx, address),
		settings: { ...core, modelContextTokens: contextTokens },
		runtime,
		run,
		observer: log,
		execution: ctx.getExecutionId(),
		workflow: servesBot(callerOf(ctx)) ? ctx.getWorkflow().id : undefined,
		identifiesUsers: spec.user !== undefined && talksWithUser(callerOf(ctx)),
		bursts,
		memoryTools: memoryToolsOf(ctx, session),
		askModel: model?.ask,
		prepareModel: model?.prepare,
		embedder,
		models: { chat: model?.id, embeddings: embedder?.id, isTest: ctx.getMode() === 'manual' },
		edit: managerEdit(ctx, itemIndex),
		passedFiles: passedFilesOf(ctx),
		question: questionOf(settings, log),
		structuredOutput: callerOf(ctx).parameters.hasOutputParser === true,
		async onEmpty() {
			const advice =
				!run.isResumed && (await emptyConversationAdvice(ctx, kind.store, store, address));
			if (advice) log.warn(advice);
		},
	});
	const scope = SessionMemory.scopeOf(memory);
	const hasUserKey = spec.user !== undefined || address.chat !== undefined;
	log.subject = { scope, keyPrefix: store.prefix ?? '', hasUserKey };
	const ownNamespace =
		asObject(node.parameters.options).namespace === undefined ? '' : address.namespace;
	const factsModel = () =>
		core.facts &&
		model && {
			ask: model.ask,
			timeoutMs: core.modelTimeoutMs,
			contextTokens,
			instructions:
				nonBlankText(readSizedParameter(ctx, 'options.factInstructions', itemIndex, '')) ?? '',
		};
	registerWiring(memory, {
		scope,
		store: kind.store,
		backend,
		ownNamespace,
		factsModel,
		wiringWarnings,
	});
	if (bursts.length === 0 && !settings.recording.readOnly) watchForFailedSend(ctx, scope);
	const endRound = await beginAgentRound(ctx, scope, run, settings.recording.readOnly);
	const closeFunction = () => memory.close().finally(model?.detach).finally(endRound);
	return { response: memory, closeFunction };
}

export async function supplyMemory(
	ctx: ISupplyDataFunctions,
	itemIndex: number,
	kind: MemoryKind,
): Promise<SupplyData> {
	const log = new EditorLog(ctx);
	return await assemble(ctx, itemIndex, kind, log).catch((error: unknown) => {
		throw log.fail(error);
	});
}
