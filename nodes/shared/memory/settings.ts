import type { ISupplyDataFunctions } from 'n8n-workflow';

import type { Settings } from '../../../core';
import { DEFAULT_SUMMARY_PROMPT } from '../../../core/context/summary/prompt';
import { asObject } from '../../../core/json';
import {
	asksPerItem,
	targetOfCaller,
	holdsConversation,
	isMemoryTool,
	keysOfCaller,
	takesUserKeyLiterally,
} from '../host/caller';
import { callerOf, ownNode } from '../host/internals';
import { agentPrompt, asWords } from '../host/prompt';
import type { Recording } from '../host/run';
import { refusesToolHistory } from '../host/wiring';
import { MAX_SECONDS, numberWithin, oneOf, readNumber, sizedParameter } from '../parameters';
import {
	type Address,
	addressOfItem,
	addressOfRun,
	type AddressSpec,
} from '../session-key/address';
import { addressRepliedTo } from '../session-key/replied-to';
import { placeSpec, type StoreName } from '../stores/descriptors';
import { readRecording } from './recording';
import { readUserName } from './user-name';

export interface MemoryKind {
	store: StoreName;
	strategy: 'window' | 'summary';
}

/** Plain JSON, because it is kept in the execution between an agent's rounds. */
export interface MemorySettings {
	address: Address;
	recording: Recording;
	userName?: string;
	core: Settings;
	recallByMeaning?: boolean;
	/** What recall and facts take for the question: the first before the agent's input, the second after. */
	query?: string;
	agentPrompt?: string;
}

const MAX_QUESTION_CHARS = 2000;

export function addressSpecOf(
	ctx: ISupplyDataFunctions,
	itemIndex: number,
	store: StoreName,
): AddressSpec {
	const { parameters } = ownNode(ctx);
	const { keyPrefix, userKey } = asObject(parameters.options);
	const concern = targetOfCaller(ctx, itemIndex);
	const caller = callerOf(ctx);
	const given = keysOfCaller(caller);
	const spec: AddressSpec = {
		label: 'Session Key',
		needsNoKey: concern !== 'conversation',
		ignoresArguments: isMemoryTool(caller),
	};
	if (given.key !== undefined) {
		spec.label = `The Session Key of "${caller.name}"`;
		spec.callersKey = { raw: given.key };
	}
	const isLiteral = takesUserKeyLiterally(caller);
	if (given.userKey !== undefined) {
		const label = `The User Key of "${caller.name}"`;
		spec.user = { raw: given.userKey, optional: 'ifEmpty', isLiteral, label };
	} else if (userKey !== undefined) {
		// A trigger or a gate may well stand before the node that looks the user up.
		const needsUser = concern === 'user' || holdsConversation(caller);
		spec.user = { raw: userKey, optional: needsUser ? 'ifEmpty' : 'ifEmptyOrFailing', isLiteral };
	}
	if (parameters.sessionIdType === 'customKey') spec.key = { raw: parameters.sessionKey ?? '' };
	spec.place = placeSpec(store, 'chats', { keyPrefix, tableName: parameters.tableName });
	return spec;
}

function asQuestion(value: unknown): string | undefined {
	return asWords(value)?.slice(0, MAX_QUESTION_CHARS);
}

/** Less leaves no room beside the instructions and the answer. */
const LEAST_MODEL_CONTEXT = 1024;

function modelContext(tokens: number): number {
	return tokens && numberWithin(tokens, { label: 'Model Context Size', min: LEAST_MODEL_CONTEXT });
}

export function readSettings(
	ctx: ISupplyDataFunctions,
	itemIndex: number,
	{ store, strategy }: MemoryKind,
): MemorySettings {
	const caller = callerOf(ctx);
	const spec = addressSpecOf(ctx, itemIndex, store);
	const perItem = itemIndex > 0 || asksPerItem(caller);
	const address =
		addressRepliedTo(ctx, itemIndex) ??
		(perItem ? addressOfItem(ctx, spec, itemIndex) : addressOfRun(ctx, spec));
	const option = (name: string, fallback: unknown): unknown =>
		sizedParameter(ctx, `options.${name}`, itemIndex, fallback);
	const number = (name: string, label: string, fallback: number, min?: number, max?: number) =>
		readNumber(ctx, itemIndex, { name, label, fallback, min, max });
	const toolMessages = oneOf(option('toolMessages', 'shorten'), 'Past Tool Messages', [
		'keep',
		'shorten',
		'drop',
	]);
	const timestamps = option('timestamps', ownNode(ctx).typeVersion >= 1.1 ? 'gaps' : 'off');
	const recording = readRecording(ctx, itemIndex, store, address);

	const text = (name: string) => asWords(option(name, ''))?.trim() ?? '';
	const isWindow = strategy === 'window';
	const summaryPrompt = isWindow ? '' : text('summaryPrompt');

	const core: Settings = {
		window: isWindow
			? {
					turns: number('contextWindowLength', 'Context Window Length', 5),
					step: number('options.windowStep', 'Window Step', 1, 1),
				}
			: undefined,
		maxTokens: isWindow
			? number('options.maxTokens', 'Max Tokens', 0)
			: number('maxTokenLimit', 'Max Token Limit', 2000, 50),
		summaryPrompt: summaryPrompt === DEFAULT_SUMMARY_PROMPT ? '' : summaryPrompt,
		modelTimeoutMs: number('options.summaryTimeout', 'Summary Timeout', 60, 1, 3600) * 1000,
		modelContextTokens: modelContext(number('options.modelContextTokens', 'Model Context Size', 0)),
		ttlSeconds: number('sessionTTL', 'Session Time to Live', 0, 0, MAX_SECONDS),
		maxStoredTurns: number('options.maxStoredTurns', 'Max Stored Turns', 0),
		policy: {
			toolMessages: refusesToolHistory(ctx) ? 'drop' : toolMessages,
			toolResultTokens: number('options.toolResultTokens', 'Shorten Tool Results To', 500, 10),
		},
		timestamps: oneOf(timestamps, 'Timestamps', ['off', 'gaps', 'always']),
		timeZone: ctx.getTimezone(),
	};
	// A gate or an inbox may stand before the nodes that these expressions name.
	const answers = holdsConversation(caller);
	const settings: MemorySettings = { address, recording, core };
	settings.userName = readUserName(ctx, itemIndex);
	if (option('recall', false) === true) {
		core.recall = { tokens: answers ? number('options.recallTokens', 'Recall Tokens', 1500) : 0 };
		settings.recallByMeaning = option('recallByMeaning', false) === true;
	}
	if (option('facts', false) === true) {
		core.facts = {
			tokens: answers ? number('options.factTokens', 'Fact Tokens', 400) : 0,
			instructions: answers ? text('factInstructions') : '',
			ttlSeconds: number('options.userTTL', 'User Time to Live', 0, 0, MAX_SECONDS),
		};
	}
	if (answers && (core.recall ?? core.facts)) {
		settings.query =
			asQuestion(option('recallQuery', '')) ?? asQuestion(recording.userMessages[itemIndex]);
		settings.agentPrompt = asQuestion(agentPrompt(ctx, itemIndex));
	}
	return settings;
}
