// All that is held about a user. Each kind of data in core/kinds.ts adds its own part.
import { Gate } from '../features/gate/state';
import { kindsAt } from '../lifecycle/kinds';
import type { StoreScope, VariablesPlace } from '../scope/scope';
import type { User } from '../scope/user';
import { pagesOf } from '../storage/paging';
import { readFrom } from '../storage/update';
import { Authors } from '../users/authors';
import { InputError } from '../util/errors';
import type { JsonObject } from '../util/json';
import { Executions } from './executions';
import { mapConversations } from './many-conversations';
import { plainMessagesOf } from './transcript';
import { conversationsOf, type UsersConversation } from './users-conversations';

/** n8n keeps an item in memory, and saves it with the execution. */
const MAX_EXPORT_CHARS = 64 * 2 ** 20;

class SizeCheck {
	private chars = 0;

	add(value: unknown): void {
		this.chars += JSON.stringify(value ?? '').length;
		if (this.chars <= MAX_EXPORT_CHARS) return;
		throw new InputError(
			"This user's conversations are over the limit of 64 MB for one item",
			'Take their keys from Get User, and read each with Get, a page at a time.',
		);
	}
}

/** Goes through a conversation a page at a time, so that one which is too large is refused before it is held. */
async function survey(
	{ scope, isTheirs }: UsersConversation,
	user: User,
	size: SizeCheck,
	executions: Executions,
): Promise<void> {
	for await (const page of pagesOf(scope.session, 'oldest', { documents: [Gate.name] })) {
		executions.add(page, isTheirs ? undefined : user.id);
		const own = page.entries.filter((entry) => isTheirs || entry.user === user.id);
		size.add(own.flatMap((entry) => plainMessagesOf(entry, true)));
	}
}

async function underKey(scope: StoreScope, key: string): Promise<JsonObject> {
	const fields = {};
	for (const kind of kindsAt(scope, 'key')) Object.assign(fields, await kind.exported(scope, key));
	return fields;
}

async function exportConversation(conversation: UsersConversation, user: User) {
	const { scope, isTheirs, isNobodyElses } = conversation;
	const kinds = kindsAt(scope, 'conversation').filter(({ exported }) => exported);
	const read = await readFrom(scope.session, {
		documents: [Authors, ...kinds.flatMap(({ documents }) => documents)],
	});
	const fields: JsonObject = {};
	for (const kind of kinds)
		Object.assign(fields, await kind.exported?.(read, { scope, user, isTheirs }));
	// What is stored under the User Key is exported once, beside the conversations.
	if (isNobodyElses && scope.key !== user.key)
		Object.assign(fields, await underKey(scope, scope.key));
	const hasAnything = Object.values(fields).some((value) =>
		Array.isArray(value) ? value.length > 0 : value,
	);
	return hasAnything ? { key: scope.key, shared: !isNobodyElses, ...fields } : undefined;
}

/** Of a conversation that others have written in, it has only the user's own turns. */
export async function exportUser(within: StoreScope, user: User, variables?: VariablesPlace) {
	const scope = { ...within, variables };
	const kinds = kindsAt(scope, 'user').filter(({ exported }) => exported);
	const read = await readFrom(user.shelf, {
		documents: kinds.flatMap(({ documents }) => documents),
	});
	const fields = await underKey(scope, user.key ?? user.id);
	for (const kind of kinds) Object.assign(fields, await kind.exported?.(read, { scope, user }));

	const conversations: JsonObject[] = [];
	const executions = new Executions();
	const surveyed = new SizeCheck();
	const gathered = new SizeCheck();
	for await (const batch of conversationsOf(scope, user)) {
		const parts = await mapConversations(scope, batch, async (conversation) => {
			await survey(conversation, user, surveyed, executions);
			const part = await exportConversation(conversation, user);
			gathered.add(part);
			return part;
		});
		conversations.push(...parts.filter((part) => part !== undefined));
	}
	return { ...fields, conversations, executionIds: executions.list() };
}
