import { BaseListChatMessageHistory } from '@langchain/core/chat_history';
import type { BaseMessage } from '@langchain/core/messages';

import { withUsedToolsApart } from '../messages/agent-text';
import type { MessageRecord } from '../messages/codec';
import { fromLangChain, toLangChain } from '../messages/langchain';
import { isToolTraffic, type Message } from '../messages/message';
import type { ReadEntry } from '../messages/turns';
import { warnOfUnreadable } from '../runtime/observer';
import type { Scope } from '../scope/scope';
import { pagesOf } from '../storage/paging';
import { paced } from '../util/timing';
import { shownTextOf } from './delivery';
import { deleteLastMessages, lastMessages } from './edit';
import { eraseConversation, overrideMessages } from './erase';

/**
 * What Chat Memory Manager is about to do. It reads everything, clears, and adds messages one by
 * one. Knowing its aim, the history makes that one atomic step, and reads no more than it needs.
 */
export type ManagerEdit =
	| { kind: 'deleteLast'; count: number }
	| { kind: 'deleteAll' }
	| { kind: 'insert' | 'override'; count: number };

export interface HistoryOptions {
	scope: Scope;
	edit?: ManagerEdit;
	/** Reads leave tool calls and results out. Never set for a caller that writes back what it has read. */
	readsOnlySpeech?: boolean;
	/** Stores what an agent hands over. */
	save: (records: MessageRecord[]) => Promise<void>;
}

function forChatWindow(stored: Message): BaseMessage {
	const message = withUsedToolsApart(stored).at(-1) ?? stored;
	const hidden = isToolTraffic(message) ? { hideFromUI: true } : {};
	return toLangChain({
		...message,
		content: shownTextOf(message) ?? message.content,
		additional_kwargs: { ...message.additional_kwargs, ...hidden },
	});
}

/** The one LangChain chat history, over any store. */
export class SessionChatHistory extends BaseListChatMessageHistory {
	lc_namespace = ['n8n-nodes-session-memory', 'history'];

	// These fields are really private: tracers serialise a chain's memory, and the conversation leads to credentials.
	readonly #options: HistoryOptions;
	#edit?: ManagerEdit;
	#reads = 0;
	#gathered: MessageRecord[] = [];

	constructor(options: HistoryOptions) {
		super();
		this.#options = options;
		this.#edit = options.edit;
	}

	/** The whole transcript, unrepaired, with tool traffic hidden from chat windows. */
	async getMessages(): Promise<BaseMessage[]> {
		const { scope, readsOnlySpeech } = this.#options;
		const edit = this.#reads++ === 0 ? this.#edit : undefined;
		if (edit && edit.kind !== 'deleteLast') return [];
		return await scope.observer.step('read', async (report) => {
			const messages: BaseMessage[] = [];
			const unreadable: ReadEntry[] = [];
			const pages = edit
				? [{ entries: await lastMessages(scope, edit.count) }]
				: pagesOf(scope.session, 'oldest');
			for await (const { entries } of pages) {
				for (const { message, position } of entries) {
					if (message && readsOnlySpeech && isToolTraffic(message)) continue;
					if (message) messages.push(await paced(() => forChatWindow(message)));
					else unreadable.push({ position, raw: '' });
				}
			}
			warnOfUnreadable(scope.observer, unreadable);
			report({ messageCount: messages.length });
			return messages;
		});
	}

	async addMessage(message: BaseMessage): Promise<void> {
		const edit = this.#edit;
		if (edit?.kind !== 'insert' && edit?.kind !== 'override')
			return await this.addMessages([message]);
		this.#gathered.push(fromLangChain(message));
		if (this.#gathered.length < edit.count) return;
		this.#edit = undefined;
		if (edit.kind === 'insert') await this.#options.save(this.#gathered);
		else await this.#override(this.#gathered);
	}

	override async addMessages(messages: BaseMessage[]): Promise<void> {
		await this.#options.save(messages.map(fromLangChain));
	}

	override async clear(): Promise<void> {
		const { scope } = this.#options;
		const edit = this.#edit;
		if (edit?.kind === 'override' && edit.count > 0) return;
		this.#edit = undefined;
		if (edit?.kind === 'override') return await this.#override([]);
		if (edit?.kind !== 'deleteLast') {
			return void (await scope.observer.step('clear', () => eraseConversation(scope)));
		}
		await scope.observer.step('edit', async (report) => {
			report({ messageCount: (await deleteLastMessages(scope, edit.count))?.deletedMessages ?? 0 });
		});
	}

	async #override(records: MessageRecord[]): Promise<void> {
		const { scope } = this.#options;
		await scope.observer.step('edit', async (report) => {
			await overrideMessages(scope, records);
			report({ messageCount: records.length });
		});
	}
}
