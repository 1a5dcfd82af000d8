import type { ISupplyDataFunctions, SupplyData } from 'n8n-workflow';

import type { RecallSettings } from '../../../core/context/recall/settings';
import type { Strategy } from '../../../core/context/strategy';
import { DEFAULT_SUMMARY_PROMPT } from '../../../core/context/summary/prompt';
import { SummaryStrategy } from '../../../core/context/summary/strategy';
import { windowStrategy } from '../../../core/context/window';
import { SessionMemory } from '../../../core/memory';
import type { Session } from '../../../core/stores/contract';
import { withNamespace } from '../../../core/stores/keys';
import { openBackend } from '../connections/backend';
import { sharedKeyHint } from '../session-key/address';
import { callerOf, runningNode } from '../session-key/engine';
import { fromFirstRound, isResumed } from '../session-key/first-round';
import { EditorLog } from './editor-log';
import { lookAlikeAdvice } from './look-alike';
import { addressSpecOf, type MemoryKind, type MemorySettings, readSettings } from './settings';
import { summaryModel } from './summary-model';

/** A sub-agent's tool rounds each ask for the memory anew, within one run of the engine. */
const turnsOfRun = new WeakMap<object, Map<string, { foldStarted: boolean }>>();

function currentTurn(ctx: ISupplyDataFunctions, session: Session): { foldStarted: boolean } {
	const turns = turnsOfRun.get(runningNode(ctx)) ?? new Map<string, { foldStarted: boolean }>();
	const turn = turns.get(session.id) ?? { foldStarted: isResumed(ctx) };
	turnsOfRun.set(runningNode(ctx), turns.set(session.id, turn));
	return turn;
}

function recallOf({ recall }: MemorySettings, log: EditorLog): RecallSettings | undefined {
	return (
		recall && {
			tokens: recall.tokens,
			question(input) {
				const question = recall.query ?? input ?? recall.agentPrompt;
				if (!question) {
					log.warn(
						"Recall found no question to search for. Under Options, set Recall Query to the user's message.",
					);
				}
				return question;
			},
		}
	);
}

function strategyOf(
	ctx: ISupplyDataFunctions,
	session: Session,
	settings: MemorySettings,
	log: EditorLog,
): Strategy & { detach?: () => void } {
	const { policy } = settings;
	const recall = recallOf(settings, log);
	if ('window' in settings) return windowStrategy(session, { ...settings.window, policy, recall });
	const { summary } = settings;
	const { summarize, detach } = summaryModel(ctx);
	const strategy = new SummaryStrategy(
		session,
		{
			maxTokens: summary.maxTokens,
			instructions: summary.customPrompt || DEFAULT_SUMMARY_PROMPT,
			timeoutMs: summary.timeoutSeconds * 1000,
			turn: currentTurn(ctx, session),
			policy,
			recall,
			summarize,
		},
		log,
	);
	return Object.assign(strategy, { detach });
}

async function assemble(
	ctx: ISupplyDataFunctions,
	itemIndex: number,
	kind: MemoryKind,
	log: EditorLog,
): Promise<SupplyData> {
	const node = ctx.getNode();
	const settings = fromFirstRound(ctx, () => readSettings(ctx, itemIndex, kind));
	const { address } = settings;
	const backend = await openBackend(ctx, kind.store, itemIndex);
	const store = backend.chatStore(address.place);
	const session = store.session(withNamespace(address.key, address.namespace));
	log.storedKey = () => session.storedKey();

	const hint = sharedKeyHint(addressSpecOf(node, kind.store));
	if (hint) log.warn(hint, 'info');
	for (const warning of [backend.warning, store.notice?.()]) if (warning) log.warn(warning);

	const strategy = strategyOf(ctx, session, settings, log);
	const memory = new SessionMemory({
		session,
		strategy,
		observer: log,
		retention: {
			ttlSeconds: settings.ttlSeconds,
			maxTurns: settings.maxStoredTurns,
			foldedOnly: kind.strategy === 'summary',
		},
		structuredOutput: callerOf(ctx).parameters.hasOutputParser === true,
		async onEmpty() {
			const advice = !isResumed(ctx) && (await lookAlikeAdvice(store, address, node.name));
			if (advice) log.warn(advice);
		},
	});
	return { response: memory, closeFunction: () => memory.close().finally(strategy.detach) };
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
