import type { IExecuteFunctions } from 'n8n-workflow';

import type { FactsModel } from '../../core/features/facts/learn';
import type { Ticket } from '../../core/features/gate/ticket';
import { readTime } from '../../core/operations/dates';
import { parsedImport } from '../../core/operations/import-text';
import type { Site } from '../../core/operations/transfer/item';
import type { Scope, VariablesPlace } from '../../core/scope/scope';
import { type User, userWithKey } from '../../core/scope/user';
import { MemoryError } from '../../core/util/errors';
import { asObject, type JsonObject } from '../../core/util/json';
import { SIZE_LIMITS, type SizeLimit, withinLimit } from '../../core/util/size-limits';
import { ticketsHeld } from '../shared/gate-turn';
import { keysOfCaller } from '../shared/host/caller';
import { isExport, takesWholeItem } from '../shared/host/import-source';
import { inputItemsOf, readParameter } from '../shared/host/input-items';
import type { WiredMemory } from '../shared/memory/scope-input';
import { MAX_SECONDS, readNumber, readSizedParameter } from '../shared/parameters';
import { resolveText } from '../shared/session-key/template';
import { resolveUserKey } from '../shared/session-key/user-key';
import { variablesPlaceOf } from '../shared/stores/variables-place';
import { MAX_LIMIT } from './properties';

/** The validated parameters of one item, and the memory that the operation works on. */
export class Request {
	readonly scope: Scope;
	private messagesGiven?: { value: unknown };

	constructor(
		private readonly ctx: IExecuteFunctions,
		private readonly itemIndex: number,
		private readonly wired: WiredMemory,
	) {
		this.scope = wired.scope;
	}

	get user(): User {
		if (this.scope.user) return this.scope.user;
		if (keysOfCaller(this.ctx.getNode()).userKey !== undefined) {
			throw new MemoryError(
				'The option User Key names nobody for this item',
				"Give it a value, or remove the option to use the memory node's User Key. Nothing was changed.",
			);
		}
		throw new MemoryError(
			'The memory node has no User Key for this item',
			'Add the option User Key, here or on the memory node, with an expression that this item has a value for.',
		);
	}

	get limit(): number {
		return this.number('limit', 'Limit', 1, MAX_LIMIT);
	}

	get duration(): number {
		return this.number('duration', 'Duration', 0, MAX_SECONDS);
	}

	get signal(): AbortSignal | undefined {
		return this.ctx.getExecutionCancelSignal();
	}

	get site(): Site {
		return { instance: this.ctx.getInstanceId(), workflow: this.ctx.getWorkflow().id };
	}

	/** Whether no other workflow can reach the store. */
	get isStorePrivate(): boolean {
		return this.wired.store === 'file' || this.wired.store === 'inProcess';
	}

	/** What Import is given. It is evaluated once, because it may be large. */
	messages(): unknown {
		if (this.messagesGiven) return this.messagesGiven.value;
		const input = inputItemsOf(this.ctx).at(this.itemIndex);
		const given = takesWholeItem(this.ctx.getNode().parameters.messages, input)
			? input.json
			: readParameter(this.ctx, 'messages', this.itemIndex, null);
		const value = isExport(given)
			? parsedImport(withinLimit('Messages', given, SIZE_LIMITS.export))
			: withinLimit('Messages', given, SIZE_LIMITS.import);
		this.messagesGiven = { value: value ?? given };
		return this.messagesGiven.value;
	}

	/** The items of Export All or Export User that Import is given, if it is given those. */
	exportsToImport(): JsonObject[] | undefined {
		const given = this.messages();
		return typeof given !== 'string' && isExport(given) ? [given].flat().map(asObject) : undefined;
	}

	factsModel(): FactsModel {
		const model = this.wired.factsModel();
		if (model) return model;
		throw new MemoryError(
			'The memory node has no model that learns facts',
			'Add the option Learn Facts to the memory node, and connect a chat model to it. Nothing was imported.',
		);
	}

	ticketsHeld(): Ticket[] {
		return ticketsHeld(this.ctx, this.scope.session);
	}

	/** Writes to n8n's own log, which can be read while the node is still running. */
	log(message: string): void {
		this.ctx.logger.info(message, { executionId: this.ctx.getExecutionId() });
	}

	value(name: string, fallback: unknown = null, limit?: SizeLimit): unknown {
		return readSizedParameter(this.ctx, name, this.itemIndex, fallback, limit);
	}

	number(name: string, label: string, min: number, max: number): number {
		return readNumber(this.ctx, this.itemIndex, { name, label, fallback: NaN, min, max });
	}

	/** A value that is not text, such as an agent's structured answer, is returned as JSON. */
	text(name: string, limit?: SizeLimit): string {
		const value = this.value(name, null, limit) ?? '';
		return typeof value === 'string' ? value : JSON.stringify(value);
	}

	requiredText(name: string, label: string): string {
		const text = this.text(name);
		if (text.trim()) return text;
		throw new MemoryError(
			`${label} is empty`,
			'Fill it in, or check that its expression has a value for this item. Nothing was changed.',
		);
	}

	time(name: string, label: string): number | undefined {
		const value = this.value(name) ?? '';
		const time = readTime(value, this.scope.timeZone);
		if (value === '' || time !== undefined) return time;
		throw new MemoryError(
			`${label} is not a date that can be read with certainty`,
			'Write it as 2026-03-04T13:00:00, or as an epoch time.',
		);
	}

	/** List's User Key filter. An empty value is refused, because it would list every user's conversations. */
	userFilter(): string | undefined {
		const raw = asObject(this.ctx.getNode().parameters.options).userKey;
		return raw
			? resolveText('User Key', raw, inputItemsOf(this.ctx).at(this.itemIndex))
			: undefined;
	}

	/**
	 * Merge User's source. A key that names nobody is refused, because one person would get all anonymous
	 * visitors' data.
	 */
	fromUser(): User {
		const input = inputItemsOf(this.ctx).at(this.itemIndex);
		const { user } = resolveUserKey(this.ctx.getNode().parameters.fromUserKey, input, {
			label: 'From User Key',
		});
		if (user) return userWithKey(this.scope.store, this.scope.namespace, user);
		throw new MemoryError(
			'From User Key names nobody',
			"Give the person's other User Key. For a visitor who had none, use Link Conversation. Nothing was changed.",
		);
	}

	variablesPlace(): VariablesPlace | undefined {
		const options = asObject(this.value('options', {}));
		if (options.eraseVariables === false || options.moveVariables === false) return undefined;
		return variablesPlaceOf(this.wired, options);
	}
}
