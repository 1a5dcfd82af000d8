// The actions that the inbox page can request. They call the same operations as the Conversations node.
import { recordLapsed } from '../../core/features/gate/unanswered';
import { setDetails } from '../../core/features/hand-off/details';
import { ReplyRoute } from '../../core/features/hand-off/route';
import { pause, resume } from '../../core/features/hand-off/take-over';
import { changeMark, noteInboxChange } from '../../core/operations/changes';
import { positionIn } from '../../core/operations/cursor';
import { deleteConversation, eraseUser } from '../../core/operations/erase';
import { STATES } from '../../core/operations/list';
import {
	addNote,
	beginReply,
	deliveryOf,
	dismissFailure,
	dismissReply,
	whoElseAnswers,
} from '../../core/operations/reply';
import { listRows, rereadRows } from '../../core/operations/rows';
import { deleteFact, setFact } from '../../core/operations/user-facts';
import { personOf, transcriptOf } from '../../core/operations/view';
import type { User } from '../../core/scope/user';
import { FOR_EVER } from '../../core/storage/documents';
import { readFrom } from '../../core/storage/update';
import { isoOf } from '../../core/text/time';
import { asArray, asObject } from '../../core/util/json';
import { replyFields } from '../shared/reply-fields';
import { exportChat } from './export';
import { serveFile } from './files';
import type { Actions, Clash, ReadActions, WriteActions } from './protocol';
import { type Chat, type InboxRequest, Refusal } from './request';

const PAGE = 30;
const MAX_PAGES = 100;
const MAX_WAITING = 99;
/** How many conversations a search or a filter reads before the colleague must ask for more. */
const MAX_READ = 2000;

const UUID = /^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/;

type Handlers<Names extends keyof Actions> = {
	[Name in Names]: (request: InboxRequest) => Promise<Actions[Name]['result']>;
};

function filtersOf(request: InboxRequest) {
	const { state, assignee } = request.given;
	return {
		state: STATES.find((known) => known === state),
		text: request.text('text')?.trim(),
		tags: request.text('tags'),
		status: request.text('status'),
		assignee: assignee === null ? null : request.text('assignee'),
	};
}

const READ_ACTIONS: Handlers<keyof ReadActions> = {
	async changes(request) {
		return { mark: await changeMark(request.scope()) };
	},

	async waiting(request) {
		const { conversations, nextCursor } = await listRows(request.scope(), {
			state: 'waiting',
			limit: MAX_WAITING,
			isRefresh: request.given.isRefresh === true,
		});
		const failed = await listRows(request.scope(), { state: 'failed', limit: MAX_WAITING });
		const hasMore = nextCursor !== null;
		return { conversations, hasMore, failed: failed.conversations };
	},

	async list(request) {
		const scope = request.scope();
		const pages = Math.min(Math.max(Math.round(request.number('pages') ?? 1), 1), MAX_PAGES);
		const readAt = Math.round(scope.now());
		const page = await listRows(scope, {
			...filtersOf(request),
			limit: pages * PAGE,
			maxRead: pages * MAX_READ,
			cursor: request.text('cursor'),
			since: request.number('since'),
			isRefresh: request.given.isRefresh === true,
		});
		return { ...page, readAt };
	},

	async rows(request) {
		const shown = asArray(request.given.shown)
			.slice(0, MAX_PAGES * PAGE)
			.map(asObject)
			.flatMap(({ storedKey, revision }) =>
				typeof storedKey === 'string' && typeof revision === 'string'
					? { storedKey, revision }
					: [],
			);
		return await rereadRows(request.scope(), shown, filtersOf(request));
	},

	async exists(request) {
		await request.chat();
	},

	async file(request) {
		return await serveFile((await request.chat()).scope, request.requiredText('id'));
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

async function clashOf({ scope, view }: Chat, author: string): Promise<Clash | undefined> {
	const colleague = await whoElseAnswers(scope, author);
	if (colleague) return { colleague, reason: 'answered' };
	if (view.assignee && view.assignee !== author)
		return { colleague: view.assignee, reason: 'assigned' };
	return undefined;
}

const WRITE_ACTIONS: Handlers<keyof WriteActions> = {
	async takeOver(request) {
		await takeOver(await request.chat(), request.requiredText('author'));
	},

	async handBack(request) {
		const { scope, view } = await request.chat();
		const isUnanswered = view.waitingSince !== null && request.given.isConfirmed !== true;
		if (!isUnanswered) await resume(scope);
		return { isUnanswered };
	},

	async reply(request) {
		const text = request.requiredText('text');
		const author = request.requiredText('author');
		const chat = await request.chat();
		const replyId = request.requiredText('id').slice(0, 64);
		const { key, userKey, name, assignee, pausedUntil } = chat.view;
		if (await deliveryOf(chat.scope, replyId)) return undefined;
		const clash = request.given.isConfirmed === true ? undefined : await clashOf(chat, author);
		if (clash) return clash;
		const seenUntil = request.number('seenUntil') ?? Math.round(chat.scope.now());
		// The take-over comes first, so that the bot cannot speak while the reply is being sent.
		if (assignee !== author || pausedUntil !== isoOf(FOR_EVER)) await takeOver(chat, author);
		const route = ReplyRoute.from(await readFrom(chat.scope.session, { documents: [ReplyRoute] }));
		if (await beginReply(chat.scope, replyId, { author, seenUntil }))
			request.item = { key, text, author, userKey, name, replyId, ...replyFields(route) };
		return undefined;
	},

	async delivery(request) {
		return await deliveryOf((await request.chat()).scope, request.requiredText('id'));
	},

	async dismiss(request) {
		const { scope } = await request.chat();
		const id = request.text('id');
		await (id ? dismissReply(scope, id) : dismissFailure(scope));
	},

	async note(request) {
		const text = request.requiredText('text');
		const author = request.requiredText('author');
		const id = request.requiredText('id');
		if (!UUID.test(id)) throw new Refusal(400, 'The note has no valid ID', 'Reload the page.');
		await addNote((await request.chat()).scope, { id, text, author });
	},

	async setDetails(request) {
		const { scope } = await request.chat();
		await setDetails(scope, asObject(request.given.details), request.texts('tagsBefore'));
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
		const chat = await confirmedChat(request);
		return await exportChat(chat, request.variablesPlace(), request.given.withNotes === true);
	},

	async erase(request) {
		if (request.options.disableErase)
			throw new Refusal(403, 'Erasing is turned off in this inbox', 'Ask its owner to erase them.');
		const { scope, user } = await confirmedChat(request);
		const variables = request.variablesPlace();
		await (user ? eraseUser(scope, user, variables) : deleteConversation(scope, variables));
	},
};

/** They are closed to a read-only inbox, but only read. */
const CHANGE_NOTHING = ['delivery', 'export'];

export async function perform(request: InboxRequest): Promise<unknown> {
	const named = ([name]: [string, unknown]) => name === request.given.action;
	const readAction = Object.entries(READ_ACTIONS).find(named);
	const writeAction = Object.entries(WRITE_ACTIONS).find(named);
	if (writeAction && request.options.readOnly)
		throw new Refusal(
			403,
			'This inbox is read-only',
			'Its owner can change that in the node’s options.',
		);
	const [, handler] = readAction ?? writeAction ?? [];
	if (!handler) throw new Refusal(400, 'The inbox does not know this request', 'Reload the page.');
	const result = await handler(request);
	if (writeAction && !CHANGE_NOTHING.includes(writeAction[0]))
		await noteInboxChange(request.scope());
	return result;
}
