import { replaceReply } from '../../core/conversation/edit';
import { recordNow, recordSent } from '../../core/features/gate/colleague';
import { recordLapsed } from '../../core/features/gate/unanswered';
import { setDetails } from '../../core/features/hand-off/details';
import { pause, resume } from '../../core/features/hand-off/take-over';
import { setSummary } from '../../core/features/summary/document';
import { deleteConversation, eraseUser } from '../../core/operations/erase';
import { Executions } from '../../core/operations/executions';
import { exportUser } from '../../core/operations/export-user';
import { getConversation } from '../../core/operations/get';
import { takeIdle } from '../../core/operations/idle';
import { linkConversation } from '../../core/operations/link';
import { listConversations, STATES } from '../../core/operations/list';
import { mergeUser } from '../../core/operations/merge';
import { repairAuthors } from '../../core/operations/repair-authors';
import {
	searchAll,
	searchConversation,
	searchConversationsOfUser,
} from '../../core/operations/search';
import { recordOf, SPEAKING_ROLES } from '../../core/operations/transcript';
import { undoTurns } from '../../core/operations/undo';
import { deleteFact, knownAbout, setFact } from '../../core/operations/user-facts';
import { isoOf } from '../../core/text/time';
import { asObject } from '../../core/util/json';
import { SIZE_LIMITS } from '../../core/util/size-limits';
import { MAX_SECONDS, oneOf } from '../shared/parameters';
import { checkFromUser } from './absent';
import type { OperationName } from './operation-property';
import { MAX_UNDONE_TURNS } from './properties';
import type { Request } from './request';
import { runExportAll, runImport, runPrune } from './upkeep';

/** Returns one output item, or a list of them. */
type Operation = (request: Request) => Promise<object | object[]>;

export const OPERATIONS: Record<OperationName, Operation> = {
	async list(request) {
		const { conversations, nextCursor } = await listConversations(request.scope, {
			limit: request.limit,
			cursor: request.text('options.cursor'),
			userKey: request.userFilter(),
			activeAfter: request.time('options.activeAfter', 'Active After'),
			activeBefore: request.time('options.activeBefore', 'Active Before'),
			state: oneOf(request.value('options.state', 'any'), 'State', STATES),
			name: request.text('options.name', SIZE_LIMITS.other),
			tags: request.value('options.tags', null, SIZE_LIMITS.other),
			status: request.text('options.status', SIZE_LIMITS.other),
			assignee: request.text('options.assignee', SIZE_LIMITS.other),
		});
		return conversations.map((conversation) => ({
			...conversation,
			...(nextCursor && { nextCursor }),
		}));
	},

	async takeIdle(request) {
		const idleFor = request.number('idleFor', 'Idle For', 1, MAX_SECONDS);
		return await takeIdle(request.scope, { idleFor, limit: request.limit });
	},

	async setDetails(request) {
		const details = asObject(request.value('details', {}, SIZE_LIMITS.other));
		return { key: request.scope.key, ...(await setDetails(request.scope, details)) };
	},

	async get(request) {
		await recordLapsed(request.scope);
		const { nextCursor, ...page } = await getConversation(request.scope, {
			limit: request.limit,
			cursor: request.text('options.cursor'),
			end: oneOf(request.value('options.startWith', 'newest'), 'Start With', ['newest', 'oldest']),
			withTools: request.value('options.includeTools') === true,
		});
		return { key: request.scope.key, ...page, ...(nextCursor && { nextCursor }) };
	},

	async search(request) {
		const { scope, limit, signal } = request;
		const query = { query: request.requiredText('query', 'Query').trim(), limit, signal };
		const within = oneOf(request.value('within'), 'Within', ['conversation', 'user', 'all']);
		if (within === 'user')
			return await searchConversationsOfUser({ ...scope, user: request.user }, query);
		return await (within === 'all' ? searchAll : searchConversation)(scope, query);
	},

	async append(request) {
		const { scope } = request;
		const role = oneOf(request.value('role'), 'Role', SPEAKING_ROLES);
		const message = {
			role,
			author: request.text('author').trim() || null,
			text: request.requiredText('text', 'Text'),
		};
		const record = recordOf(message);
		if (role === 'user' || role === 'note') {
			return { key: scope.key, ...message, at: isoOf(await recordNow(scope, record)) };
		}
		const isColleague = role === 'operator';
		const { at, until } = await recordSent(scope, {
			record,
			text: message.text,
			isColleague,
			pauseSeconds: isColleague && request.value('pause') === true ? request.duration : undefined,
			own: request.ticketsHeld(),
		});
		return {
			key: scope.key,
			...message,
			at: isoOf(at),
			...(until && { pausedUntil: isoOf(until) }),
		};
	},

	import: runImport,
	exportAll: runExportAll,
	prune: runPrune,

	async replaceReply(request) {
		const text = request.requiredText('text', 'Text');
		return { key: request.scope.key, text, replaced: !!(await replaceReply(request.scope, text)) };
	},

	async undo(request) {
		const turns = request.number('turns', 'Turns', 1, MAX_UNDONE_TURNS);
		return { key: request.scope.key, ...(await undoTurns(request.scope, turns)) };
	},

	async setSummary(request) {
		const summary = request.text('text', SIZE_LIMITS.other).trim();
		await setSummary(request.scope, summary);
		return { key: request.scope.key, summary: summary || null };
	},

	async delete(request) {
		const executions = new Executions();
		const erased = await deleteConversation(request.scope, request.variablesPlace(), executions);
		return { key: request.scope.key, ...erased, executionIds: executions.list() };
	},

	async pause({ scope, duration }) {
		return { key: scope.key, pausedUntil: isoOf(await pause(scope, duration)) };
	},

	async resume({ scope }) {
		await resume(scope);
		return { key: scope.key, pausedUntil: null };
	},

	async getUser({ scope, user }) {
		const known = await knownAbout(scope, user);
		const { conversations } = await listConversations(scope, {
			userKey: user.key,
			limit: Infinity,
		});
		return { userKey: user.key, ...known, conversations: conversations.map(({ key }) => key) };
	},

	async setFact(request) {
		const { scope, user } = request;
		return {
			userKey: user.key,
			...(await setFact(
				scope,
				user,
				request.text('text', SIZE_LIMITS.other),
				request.text('factId').trim(),
			)),
		};
	},

	async deleteFact(request) {
		const { scope, user } = request;
		return {
			userKey: user.key,
			...(await deleteFact(scope, user, request.requiredText('factId', 'Fact ID'))),
		};
	},

	async repairAuthors({ scope }) {
		return { key: scope.key, ...(await repairAuthors(scope)) };
	},

	async linkConversation(request) {
		const { scope, user } = request;
		const linked = await linkConversation(scope, user, request.variablesPlace());
		return { key: scope.key, userKey: user.key, ...linked };
	},

	async mergeUser(request) {
		const { scope, user: into } = request;
		const from = request.fromUser();
		const existence = await checkFromUser(scope, from, into);
		const moved = await mergeUser(scope, { from, into }, request.variablesPlace());
		return { userKey: into.key, fromUserKey: from.key, ...moved, ...existence };
	},

	async exportUser(request) {
		const { scope, user } = request;
		return { userKey: user.key, ...(await exportUser(scope, user, request.variablesPlace())) };
	},

	async eraseUser(request) {
		const { scope, user } = request;
		const executions = new Executions();
		const erased = await eraseUser(scope, user, request.variablesPlace(), executions);
		return { userKey: user.key, ...erased, executionIds: executions.list() };
	},
};
