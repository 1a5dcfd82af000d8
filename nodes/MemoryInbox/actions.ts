// The actions that the inbox page can request. They call the same operations as the Conversations node.
import { recordNow } from '../../core/features/gate/colleague';
import { recordLapsed } from '../../core/features/gate/unanswered';
import { setDetails } from '../../core/features/hand-off/details';
import { ReplyRoute } from '../../core/features/hand-off/route';
import { pause, resume } from '../../core/features/hand-off/take-over';
import { positionIn } from '../../core/operations/cursor';
import { deleteConversation, eraseUser } from '../../core/operations/erase';
import { exportUser } from '../../core/operations/export-user';
import { getConversation } from '../../core/operations/get';
import { listConversations, STATES } from '../../core/operations/list';
import { beginReply, deliveryOf } from '../../core/operations/reply';
import { mentioning } from '../../core/operations/search';
import { recordOf } from '../../core/operations/transcript';
import { deleteFact, setFact } from '../../core/operations/user-facts';
import { personOf, transcriptOf } from '../../core/operations/view';
import type { User } from '../../core/scope/user';
import { FOR_EVER } from '../../core/storage/documents';
import { readFrom } from '../../core/storage/update';
import { isoOf } from '../../core/text/time';
import { asObject } from '../../core/util/json';
import { replyFields } from '../shared/reply-fields';
import type { Actions, ReadActions, WriteActions } from './protocol';
import { type Chat, type InboxRequest, Refusal } from './request';

const PAGE = 30;
const MAX_WAITING = 99;
/** How many conversations a search or a filter reads before the colleague must ask for more. */
const MAX_READ = 2000;

type Handlers<Names extends keyof Actions> = {
	[Name in Names]: (request: InboxRequest) => Promise<Actions[Name]['result']>;
};

const READ_ACTIONS: Handlers<keyof ReadActions> = {
	async waiting(request) {
		const { conversations, nextCursor } = await listConversations(request.scope(), {
			state: 'waiting',
			limit: MAX_WAITING,
			isRefresh: request.given.isRefresh === true,
		});
		const failed = await listConversations(request.scope(), {
			state: 'failed',
			limit: MAX_WAITING,
		});
		const hasMore = nextCursor !== null;
		return { conversations, hasMore, failed: failed.conversations };
	},

	async list(request) {
		const scope = request.scope();
		const text = request.text('text')?.trim();
		const { state, assignee, isRefresh } = request.given;
		return await listConversations(scope, {
			limit: PAGE,
			maxRead: MAX_READ,
			cursor: request.text('cursor'),
			state: STATES.find((known) => known === state),
			tags: request.text('tags'),
			status: request.text('status'),
			assignee: assignee === null ? null : request.text('assignee'),
			isRefresh: isRefresh === true,
			narrow: text ? mentioning(scope, text) : undefined,
		});
	},

	async conversation(request) {
		const { scope, view, user } = await request.chat();
		if (view.hasLapsedMessages) await recordLapsed(scope);
		const range = { from: positionIn(request.text('from')), older: request.given.older === true };
		const isKnown = !range.older && request.text('knownVersion') === view.version;
		return {
			view,
			person: user && (await personOf(scope, user)),
			transcript: isKnown ? undefined : await transcriptOf(scope, range),
		};
	},
};

async function takeOver({ scope, view }: Chat, author: string): Promise<void> {
	if (view.assignee !== author) await setDetails(scope, { assignee: author });
	await pause(scope, 0);
}

function requiredUser({ user }: Chat): User {
	if (user) return user;
	throw new Refusal(
		400,
		'This conversation has no one person',
		'Facts need a User Key on the memory node.',
	);
}

/**
 * Refuses an export or an erasure if the conversation's user changed after the page showed it, as a sign-in
 * or a second author can cause.
 */
async function confirmedChat(request: InboxRequest): Promise<Chat> {
	const chat = await request.chat();
	if (request.given.userKey === chat.view.userKey) return chat;
	throw new Refusal(
		409,
		'This conversation is no longer the same person’s',
		'Look at it again first.',
	);
}

const WRITE_ACTIONS: Handlers<keyof WriteActions> = {
	async takeOver(request) {
		await takeOver(await request.chat(), request.requiredText('author'));
	},

	async handBack(request) {
		await resume((await request.chat()).scope);
	},

	async reply(request) {
		const text = request.requiredText('text');
		const author = request.requiredText('author');
		const chat = await request.chat();
		const replyId = request.requiredText('id').slice(0, 64);
		const { key, userKey, name, assignee, pausedUntil } = chat.view;
		if (await deliveryOf(chat.scope, replyId)) return;
		// The take-over comes first, so that the bot cannot speak while the reply is being sent.
		const holder = pausedUntil && assignee;
		if (!holder || pausedUntil !== isoOf(FOR_EVER)) await takeOver(chat, holder || author);
		const route = ReplyRoute.from(await readFrom(chat.scope.session, { documents: [ReplyRoute] }));
		if (await beginReply(chat.scope, replyId))
			request.item = { key, text, author, userKey, name, replyId, ...replyFields(route) };
	},

	async delivery(request) {
		return await deliveryOf((await request.chat()).scope, request.requiredText('id'));
	},

	async note(request) {
		const text = request.requiredText('text');
		const author = request.requiredText('author');
		await recordNow((await request.chat()).scope, recordOf({ role: 'note', author, text }));
	},

	async setDetails(request) {
		await setDetails((await request.chat()).scope, asObject(request.given.details));
	},

	async setFact(request) {
		const chat = await request.chat();
		await setFact(chat.scope, requiredUser(chat), request.requiredText('text'), request.text('id'));
	},

	async deleteFact(request) {
		const chat = await request.chat();
		await deleteFact(chat.scope, requiredUser(chat), request.requiredText('id'));
	},

	async export(request) {
		const { scope, view, user } = await confirmedChat(request);
		const { key, userKey, name, tags, status, assignee } = view;
		if (user) return { userKey, ...(await exportUser(scope, user, request.variablesPlace())) };
		const whole = { limit: Infinity, end: 'oldest', withTools: true } as const;
		const { nextCursor, ...conversation } = await getConversation(scope, whole);
		if (!nextCursor) return { key, details: { name, tags, status, assignee }, ...conversation };
		throw new Refusal(
			400,
			'This conversation is over the limit of 16 MB for one file',
			'Have a workflow read it with Get, a page at a time.',
		);
	},

	async erase(request) {
		const { scope, user } = await confirmedChat(request);
		const variables = request.variablesPlace();
		await (user ? eraseUser(scope, user, variables) : deleteConversation(scope, variables));
	},
};

export async function perform(request: InboxRequest, readOnly: boolean): Promise<unknown> {
	const named = ([name]: [string, unknown]) => name === request.given.action;
	const readAction = Object.entries(READ_ACTIONS).find(named);
	const writeAction = Object.entries(WRITE_ACTIONS).find(named);
	if (writeAction && readOnly)
		throw new Refusal(
			403,
			'This inbox is read-only',
			'Its owner can change that in the node’s options.',
		);
	const [, handler] = readAction ?? writeAction ?? [];
	if (!handler) throw new Refusal(400, 'The inbox does not know this request', 'Reload the page.');
	return await handler(request);
}
