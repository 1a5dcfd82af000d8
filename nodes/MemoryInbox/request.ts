import { type ConversationView, userOfView, viewConversation } from '../../core/operations/view';
import type { Observer } from '../../core/runtime/observer';
import { sessionOf } from '../../core/scope/keys';
import type { Scope, VariablesPlace } from '../../core/scope/scope';
import type { User } from '../../core/scope/user';
import { InputError } from '../../core/util/errors';
import type { JsonObject } from '../../core/util/json';
import type { WiredMemory } from '../shared/memory/scope-input';
import type { ReplyFields } from '../shared/reply-fields';
import { variablesPlaceOf } from '../shared/stores/variables-place';

export const MAX_TEXT_CHARS = 16_000;

/** The item that the trigger outputs for a colleague's reply, which the workflow then sends. */
export interface ReplyItem extends ReplyFields {
	key: string;
	text: string;
	author: string;
	userKey: string | null;
	name: string | null;
	replyId: string | null;
}

/** An invalid request, with its HTTP status. */
export class Refusal extends InputError {
	constructor(
		readonly status: number,
		message: string,
		fix: string,
	) {
		super(message, fix);
	}
}

/**
 * A scope without a user, because a colleague is not a customer, whatever the memory node's User Key
 * evaluates to.
 */
export function colleagueScope({ scope }: WiredMemory, key: string, observer: Observer): Scope {
	const session = sessionOf(scope.store, key, scope.namespace);
	return { ...scope, key, session, observer, user: undefined };
}

/** A warning's cause follows a colon, and may name the database's host or a path on the server. */
function withoutCause(warning: string): string {
	return warning.replace(/: .*/s, '');
}

export interface Chat {
	scope: Scope;
	view: ConversationView;
	/** Missing for a visitor without a User Key, and for a group. */
	user?: User;
}

/** One request from the page. Each field is validated when it is read. */
export class InboxRequest {
	readonly warnings = new Set<string>();
	/** Set by an action that starts the workflow. */
	item?: ReplyItem;

	constructor(
		readonly given: JsonObject,
		private readonly wired: WiredMemory,
		readonly options: JsonObject,
		private readonly log: (message: string) => void,
	) {
		if (wired.backend.warning) this.warnings.add(withoutCause(wired.backend.warning));
	}

	scope(key = ''): Scope {
		return colleagueScope(this.wired, key, {
			step: (_action, work) => work(() => {}),
			warn: (message) => {
				const shown = withoutCause(message);
				if (shown !== message) this.log(message);
				this.warnings.add(shown);
			},
		});
	}

	/**
	 * Every action opens its conversation and user through this method, so that no request reaches outside the
	 * namespace.
	 */
	async chat(): Promise<Chat> {
		const key = this.given.key;
		const scope = typeof key === 'string' && key ? this.scope(key) : undefined;
		const view = scope && (await viewConversation(scope));
		if (scope && view) return { scope, view, user: userOfView(scope, view) };
		throw new Refusal(
			404,
			'This conversation is not there',
			'It may have been erased, or have expired.',
		);
	}

	text(field: string): string | undefined {
		const value = this.given[field];
		if (typeof value !== 'string') return undefined;
		if (value.length <= MAX_TEXT_CHARS) return value;
		throw new Refusal(
			400,
			`The ${field} is over the limit of ${MAX_TEXT_CHARS} characters`,
			'Shorten it.',
		);
	}

	texts(field: string): string[] | undefined {
		const value = this.given[field];
		return Array.isArray(value) ? value.filter((each) => typeof each === 'string') : undefined;
	}

	number(field: string): number | undefined {
		const value = this.given[field];
		return typeof value === 'number' && Number.isFinite(value) ? value : undefined;
	}

	requiredText(field: string): string {
		const text = this.text(field)?.trim();
		if (text) return text;
		throw new Refusal(400, `The ${field} is empty`, 'Fill it in, and try again.');
	}

	variablesPlace(): VariablesPlace {
		return variablesPlaceOf(this.wired, this.options);
	}
}
