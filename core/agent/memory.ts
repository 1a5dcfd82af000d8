import { BaseMemory } from '@langchain/core/memory';
import type { BaseMessage } from '@langchain/core/messages';

import { type HistoryOptions, SessionChatHistory } from '../conversation/chat-history';
import { toLangChain } from '../messages/langchain';
import { plainMessage, replyRecord } from '../messages/message';
import type { Scope } from '../scope/scope';
import { type JsonObject, shallowEnough } from '../util/json';
import { Round, type RoundOptions } from './round';
import { asBufferString } from '../messages/transcript';

function textAt(values: JsonObject, key: string): string {
	const [only, ...others] = Object.values(values);
	const value = key in values || others.length > 0 ? values[key] : only;
	return typeof value === 'string'
		? value
		: (JSON.stringify(shallowEnough(value) ?? undefined) ?? '');
}

/** What an agent is handed: the composed view on loading, and the chat history for the rest. */
export class SessionMemory extends BaseMemory {
	// n8n's agents read these three, as they do on LangChain's BaseChatMemory.
	readonly memoryKey = 'chat_history';
	readonly inputKey = 'input';
	readonly outputKey = 'output';

	/** Code for a plain prompt template sets this to false, and then gets the history as one text. */
	returnMessages = true;

	readonly chatHistory: SessionChatHistory;

	// These fields are really private: tracers serialise a chain's memory, and the scope leads to credentials.
	readonly #round: Round;
	readonly #scope: Scope;

	constructor(options: RoundOptions & Pick<HistoryOptions, 'edit' | 'readsOnlySpeech'>) {
		super();
		this.#scope = options.scope;
		this.#round = new Round(options);
		this.chatHistory = new SessionChatHistory({
			...options,
			save: (records) => this.#round.save(records),
		});
	}

	/** What the memory works on. Not a property, so that no tracer finds it. */
	static scopeOf(memory: SessionMemory): Scope {
		return memory.#scope;
	}

	get memoryKeys(): string[] {
		return [this.memoryKey];
	}

	async loadMemoryVariables(values: JsonObject): Promise<{ chat_history: BaseMessage[] | string }> {
		const input = values[this.inputKey];
		const messages = await this.#round.load(typeof input === 'string' ? input : undefined);
		return {
			chat_history: this.returnMessages ? messages.map(toLangChain) : asBufferString(messages),
		};
	}

	async saveContext(inputValues: JsonObject, outputValues: JsonObject): Promise<void> {
		await this.#round.save([
			plainMessage('human', textAt(inputValues, this.inputKey)),
			replyRecord(textAt(outputValues, this.outputKey)),
		]);
	}

	async clear(): Promise<void> {
		await this.chatHistory.clear();
	}

	async close(): Promise<void> {
		await this.#round.close();
	}
}
