import type { ISupplyDataFunctions } from 'n8n-workflow';

import type { Settings } from '../../../core';
import { DEFAULT_SUMMARY_PROMPT } from '../../../core/features/summary/prompt';
import { asObject } from '../../../core/util/json';
import { asWarning } from '../errors';
import {
	asksPerItem,
	getsManyMessages,
	isMemoryTool,
	keysOfCaller,
	takesUserKeyLiterally,
	talksWithUser,
	targetOfCaller,
} from '../host/caller';
import { inputItemsOf } from '../host/input-items';
import { callerOf, ownNode } from '../host/internals';
import { agentPrompt, nonBlankText } from '../host/prompt';
import type { Recording } from '../host/run';
import { refusesToolHistory } from '../host/wiring';
import type { NumberField } from '../number-field';
import { declaredDefault, numberWithin, oneOf, readField, readSizedParameter } from '../parameters';
import {
	type Address,
	addressOfItem,
	addressOfRun,
	type AddressSpec,
} from '../session-key/address';
import { fieldNameIn, unevaluatedCodeIn } from '../session-key/fixed-text';
import { addressRepliedTo } from '../session-key/replied-to';
import { placeSpec, type StoreName } from '../stores/descriptors';
import { LEAST_MODEL_CONTEXT, NUMBER_OPTIONS, TIMESTAMPS_OPTION } from './options';
import { sessionTtl, tokenLimit, windowLength } from './properties';
import { readRecording } from './recording';
import { typingWarnings } from './typing-mistakes';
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
	warnings?: string[];
	recallByMeaning?: boolean;
	/** The question for recall and facts, if the node's options set one. */
	query?: string;
	/** The fallback question, for when neither the options nor the agent supply one. */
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
	const target = targetOfCaller(ctx, itemIndex);
	const caller = callerOf(ctx);
	const given = keysOfCaller(caller);
	const spec: AddressSpec = {
		label: 'Session Key',
		needsNoKey: target !== 'conversation',
		knowsChannels: target !== 'all',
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
		// A trigger or a gate may run before the node that looks the user up, so for them a failing expression is
		// no error.
		const needsUser = target === 'user' || talksWithUser(caller);
		spec.user = { raw: userKey, optional: needsUser ? 'ifEmpty' : 'ifEmptyOrFailing', isLiteral };
	}
	if (parameters.sessionIdType === 'customKey') spec.key = { raw: parameters.sessionKey ?? '' };
	spec.place = placeSpec(store, 'chats', { keyPrefix, tableName: parameters.tableName });
	return spec;
}

function asQuestion(value: unknown): string | undefined {
	return nonBlankText(value)?.slice(0, MAX_QUESTION_CHARS);
}

function modelContext(tokens: number): number {
	const label = NUMBER_OPTIONS.modelContextTokens.displayName;
	return tokens && numberWithin(tokens, { label, min: LEAST_MODEL_CONTEXT });
}

/** A summary needs as much room under this limit as under Max Token Limit. */
function limitBesideSummary(tokens: number): number {
	const label = NUMBER_OPTIONS.maxTokens.displayName;
	return tokens && numberWithin(tokens, { label, min: tokenLimit.typeOptions.minValue });
}

export function readSettings(
	ctx: ISupplyDataFunctions,
	itemIndex: number,
	{ store, strategy }: MemoryKind,
	pinnedNamespace?: string,
): MemorySettings {
	const caller = callerOf(ctx);
	const spec = { ...addressSpecOf(ctx, itemIndex, store), pinnedNamespace };
	const perItem = itemIndex > 0 || asksPerItem(caller);
	const address =
		addressRepliedTo(ctx, itemIndex) ??
		(perItem ? addressOfItem(ctx, spec, itemIndex) : addressOfRun(ctx, spec));
	const warnings = typingWarnings(ownNode(ctx));
	const option = (name: string, fallback: unknown): unknown =>
		readSizedParameter(ctx, `options.${name}`, itemIndex, fallback);
	const field = (described: NumberField) => readField(ctx, itemIndex, described);
	const number = (name: keyof typeof NUMBER_OPTIONS) =>
		readField(ctx, itemIndex, NUMBER_OPTIONS[name], 'options');
	const toolMessages = oneOf(option('toolMessages', 'shorten'), 'Past Tool Messages', [
		'keep',
		'shorten',
		'drop',
	]);
	const timestamps = option('timestamps', declaredDefault(ctx, TIMESTAMPS_OPTION));
	const recording = readRecording(ctx, itemIndex, store, address);

	const text = (name: string) => nonBlankText(option(name, ''))?.trim() ?? '';
	const typed = asObject(ownNode(ctx).parameters.options);
	const isWindow = strategy === 'window';
	const summaryPrompt = isWindow ? '' : text('summaryPrompt');

	const core: Settings = {
		window: isWindow ? { turns: field(windowLength), step: number('windowStep') } : undefined,
		maxTokens: isWindow ? number('maxTokens') : limitBesideSummary(number('maxTokens')),
		summaryAndTurnsTokens: isWindow ? undefined : field(tokenLimit),
		summaryPrompt: summaryPrompt === DEFAULT_SUMMARY_PROMPT ? '' : summaryPrompt,
		modelTimeoutMs: number('summaryTimeout') * 1000,
		modelContextTokens: modelContext(number('modelContextTokens')),
		ttlSeconds: field(sessionTtl(0)),
		maxStoredTurns: number('maxStoredTurns'),
		// The declared default is what adding the option gives. Without it, no file is kept.
		keepFilesSeconds: 'keepFilesFor' in typed ? number('keepFilesFor') : 0,
		policy: {
			toolMessages: refusesToolHistory(ctx) ? 'drop' : toolMessages,
			toolResultTokens: number('toolResultTokens'),
		},
		readsOnlySpeech: toolMessages === 'drop' && getsManyMessages(caller),
		timestamps: oneOf(timestamps, 'Timestamps', ['off', 'gaps', 'always']),
		timeZone: ctx.getTimezone(),
		shareUsers: option('shareUsers', false) === true,
	};
	// Some options are read only for an agent, because a gate or an inbox may run before the nodes that their
	// expressions name.
	const isAnswering = talksWithUser(caller);
	const settings: MemorySettings = { address, recording, core, warnings };
	const itemJson = () => inputItemsOf(ctx).at(itemIndex).json;
	// A mistake in User Name is only a warning, because a name is not worth failing a reply.
	const wrongName = fieldNameIn('User Name', typed.userName, itemJson);
	if (wrongName) warnings.push(asWarning(wrongName));
	else settings.userName = readUserName(ctx, itemIndex, address);
	if (option('recall', false) === true) {
		core.recall = { tokens: isAnswering ? number('recallTokens') : 0 };
		settings.recallByMeaning = option('recallByMeaning', false) === true;
	}
	if (option('facts', false) === true) {
		core.facts = {
			tokens: isAnswering ? number('factTokens') : 0,
			instructions: isAnswering ? text('factInstructions') : '',
			ttlSeconds: number('userTTL'),
		};
	}
	if (isAnswering && (core.recall ?? core.facts)) {
		const wrongQuery = fieldNameIn('Recall Query', typed.recallQuery, itemJson);
		if (wrongQuery) throw wrongQuery;
		const isMistyped = unevaluatedCodeIn('', typed.recallQuery);
		const query = isMistyped ? '' : option('recallQuery', '');
		settings.query = asQuestion(query) ?? asQuestion(recording.userMessages[itemIndex]);
		settings.agentPrompt = asQuestion(agentPrompt(ctx, itemIndex));
	}
	return settings;
}
