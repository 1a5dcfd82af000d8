import type { INode, ISupplyDataFunctions } from 'n8n-workflow';

import type { ViewPolicy } from '../../../core/context/shown-turn';
import { DEFAULT_SUMMARY_PROMPT } from '../../../core/context/summary/prompt';
import { asObject } from '../../../core/json';
import type { StoreName } from '../connections/backend';
import { MAX_SECONDS, oneOf, readNumber } from '../parameters';
import {
	type Address,
	addressOfItem,
	addressOfRun,
	type AddressSpec,
} from '../session-key/address';
import { callerOf } from '../session-key/engine';
import { DEFAULT_KEY_PREFIX, DEFAULT_TABLE } from './properties';
import { agentPrompt } from './question';

export interface MemoryKind {
	store: StoreName;
	strategy: 'window' | 'summary';
}

/** Plain JSON, because it is kept in the execution between an agent's rounds. */
export type MemorySettings = CommonSettings &
	(
		| { window: { turns: number; maxTokens: number } }
		| { summary: { maxTokens: number; customPrompt: string; timeoutSeconds: number } }
	);

interface CommonSettings {
	address: Address;
	ttlSeconds: number;
	maxStoredTurns: number;
	policy: ViewPolicy;
	recall?: { tokens: number; query?: string; agentPrompt?: string };
}

const ASKS_PER_ITEM = /\.(memoryManager|chat)$/;
const KEEPS_SIGNED_THINKING = /anthropic|bedrock|modelSelector/i;
const MAX_QUESTION_CHARS = 2000;

export function addressSpecOf({ parameters }: INode, store: StoreName): AddressSpec {
	const { keyPrefix = DEFAULT_KEY_PREFIX } = asObject(parameters.options);
	const spec: AddressSpec = { label: 'Session Key' };
	if (parameters.sessionIdType === 'customKey') spec.key = { raw: parameters.sessionKey ?? '' };
	if (store.startsWith('redis')) spec.place = { label: 'Key Prefix', raw: keyPrefix };
	if (store.startsWith('postgres')) {
		spec.place = { label: 'Table Name', raw: parameters.tableName || DEFAULT_TABLE };
	}
	return spec;
}

function asQuestion(value: unknown): string | undefined {
	const text = typeof value === 'string' ? value : JSON.stringify(value ?? undefined);
	return text?.trim() ? text.slice(0, MAX_QUESTION_CHARS) : undefined;
}

export function readSettings(
	ctx: ISupplyDataFunctions,
	itemIndex: number,
	{ store, strategy }: MemoryKind,
): MemorySettings {
	const caller = callerOf(ctx);
	const spec = addressSpecOf(ctx.getNode(), store);
	const perItem = itemIndex > 0 || ASKS_PER_ITEM.test(caller.type);
	const address = perItem ? addressOfItem(ctx, spec, itemIndex) : addressOfRun(ctx, spec);
	const option = (name: string, fallback: unknown): unknown =>
		ctx.getNodeParameter(`options.${name}`, itemIndex, fallback);
	const number = (name: string, label: string, fallback: number, min?: number, max?: number) =>
		readNumber(ctx, itemIndex, { name, label, fallback, min, max });
	const models = ctx.getParentNodes(caller.name, { connectionType: 'ai_languageModel', depth: 1 });

	const settings: CommonSettings = {
		address,
		ttlSeconds: number('sessionTTL', 'Session Time to Live', 0, 0, MAX_SECONDS),
		maxStoredTurns: number('options.maxStoredTurns', 'Max Stored Turns', 0),
		policy: {
			toolMessages: oneOf(option('toolMessages', 'shorten'), 'Past Tool Messages', [
				'keep',
				'shorten',
				'drop',
			]),
			toolResultTokens: number('options.toolResultTokens', 'Shorten Tool Results To', 500, 10),
			dropSignedThinking: models.some(({ type }) => !KEEPS_SIGNED_THINKING.test(type)),
		},
	};
	if (option('recall', false) === true) {
		settings.recall = {
			tokens: number('options.recallTokens', 'Recall Tokens', 1500),
			query: asQuestion(option('recallQuery', '')),
			agentPrompt: asQuestion(agentPrompt(ctx, itemIndex)),
		};
	}
	if (strategy === 'window') {
		const turns = number('contextWindowLength', 'Context Window Length', 5);
		return {
			...settings,
			window: { turns, maxTokens: number('options.maxTokens', 'Max Tokens', 0) },
		};
	}
	const given = option('summaryPrompt', '');
	const prompt = typeof given === 'string' ? given.trim() : '';
	const summary = {
		maxTokens: number('maxTokenLimit', 'Max Token Limit', 2000, 50),
		customPrompt: prompt === DEFAULT_SUMMARY_PROMPT ? '' : prompt,
		timeoutSeconds: number('options.summaryTimeout', 'Summary Timeout', 60, 1, 3600),
	};
	return { ...settings, summary };
}
