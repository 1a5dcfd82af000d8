// One conversation with its customer, colleague and bot. Each `execution` is one run of a workflow, on a worker of its own.
import { arrive } from '#core/features/gate/arrive';
import { arriveFromBusiness, recordSent } from '#core/features/gate/colleague';
import { beginAnswer } from '#core/features/gate/lease';
import { passReply } from '#core/features/gate/reply';
import { awaitDeparture } from '#core/features/gate/wait';
import { Pause } from '#core/features/hand-off/pause';
import { Runtime } from '#core/index';
import { getConversation } from '#core/operations/get';
import { listConversations } from '#core/operations/list';
import { recordOf } from '#core/operations/transcript';
import { openMemory } from '../../scripts/lib/memory.mjs';
import { unique } from './backends.mjs';

export const AT_ONCE = { quietMs: 0, maxWaitMs: 0 };

export function openChat(store, settings = {}) {
	const key = unique();
	const namespace = unique();
	const userKey = unique();
	function execution(bursts = []) {
		const options = { runtime: new Runtime(), execution: unique(), namespace, userKey, bursts };
		const opened = openMemory(store, key, { ...options, recall: true, maxTurns: 50, ...settings });
		const { scope } = opened;
		return {
			...opened,
			bursts,
			enter: (text, rest) => arrive(scope, { text, fields: {}, ...rest }),
			async leave(entry) {
				const departure = entry.exit ? entry : await awaitDeparture(scope, entry, AT_ONCE);
				if (departure.ticket) bursts.push(departure.ticket);
				return departure;
			},
			async think() {
				await beginAnswer(scope, bursts[0]);
				return (await opened.load('')).map(({ content }) => content);
			},
			reply: (text, rest) => passReply(scope, { texts: [text], tickets: bursts, ...rest }),
		};
	}
	const send = (role) => (text, pauseSeconds) =>
		recordSent(execution().scope, {
			record: recordOf({ role, text, author: role === 'operator' ? 'desk' : null }),
			text,
			isColleague: role === 'operator',
			pauseSeconds,
		});
	return {
		key,
		execution,
		/** n8n's Retry is another execution, with a copy of the failed one's tickets. */
		retry: ({ bursts, scope }) =>
			execution(
				bursts.map((ticket) => ({ ...structuredClone(ticket), retryOf: [scope.execution] })),
			),
		scope: execution().scope,
		/** A message that has left the gate, in an execution of its own. */
		async write(text, rest) {
			const run = execution();
			return Object.assign(run, await run.leave(await run.enter(text, rest)));
		},
		async thinking(text, rest) {
			const run = await this.write(text, rest);
			return Object.assign(run, { seen: await run.think() });
		},
		async answered(text, reply, rest) {
			const run = await this.thinking(text, rest);
			await run.save(text, reply);
			await run.reply(reply);
		},
		colleague: send('operator'),
		followUp: send('assistant'),
		phone: (text, messageId = unique()) =>
			arriveFromBusiness(execution().scope, { text, messageId }, 3600),
		async minutesPaused() {
			const read = await this.scope.session.read({ documents: [Pause.name] });
			return Math.round(((Pause.from(read)?.until ?? read.now) - read.now) / 60_000);
		},
		async messages() {
			const query = { limit: 1000, end: 'newest', withTools: true };
			return (await getConversation(this.scope, query)).messages;
		},
		async history() {
			const line = ({ role, text, delivery }) =>
				`${role}: ${text}${delivery ? ` (${delivery})` : ''}`;
			return (await this.messages()).map(line);
		},
		/** Its row in a list of this state, if it has one. */
		async listed(state = 'any') {
			return (await listConversations(this.scope, { limit: 10, state })).conversations[0];
		},
	};
}
