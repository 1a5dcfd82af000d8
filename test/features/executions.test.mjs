// Which of n8n's executions hold a person's words, for the owner who is to delete those too.
import { describe, expect, test } from 'vitest';

import { arrive } from '#core/features/gate/arrive';
import { recordSent } from '#core/features/gate/colleague';
import { awaitDeparture } from '#core/features/gate/wait';
import { pause } from '#core/features/hand-off/take-over';
import { deleteConversation, eraseUser } from '#core/operations/erase';
import { Executions } from '#core/operations/executions';
import { exportUser } from '#core/operations/export-user';
import { recordOf } from '#core/operations/transcript';
import { BACKENDS } from '../support/backends.mjs';
import { AT_ONCE } from '../support/chat.mjs';
import { usePeople } from '../support/people.mjs';

describe.each(BACKENDS)('%s', (_name, open) => {
	const bot = usePeople(open);

	async function enter(execution, { userKey = 'ann', ...message } = {}) {
		const scope = bot.scope('chat', { execution, userKey });
		const waiter = await arrive(scope, { text: `said in ${execution}`, fields: {}, ...message });
		return () => awaitDeparture(scope, waiter, AT_ONCE);
	}

	async function answer(execution, leave) {
		const { ticket } = await leave();
		await bot.say('chat', 'the whole burst', { execution, bursts: [ticket] });
	}

	async function idsFrom(erase) {
		const executions = new Executions();
		await erase(bot.scope('chat'), executions);
		return executions.list();
	}

	const operations = Object.entries({
		'Export User': async () =>
			(await exportUser(bot.scope('chat'), bot.last.scope.user)).executionIds,
		'Erase User': () => idsFrom((scope, ids) => eraseUser(scope, scope.user, undefined, ids)),
		Delete: () => idsFrom((scope, ids) => deleteConversation(scope, undefined, ids)),
	});

	test.each(operations)('%s names each execution that brought a message', async (_which, ids) => {
		await enter('1', { messageId: 'edited' });
		await enter('2', { messageId: 'edited' });
		await answer('3', await enter('3'));
		await pause(bot.scope('chat'), 60);
		await enter('4');
		const leavePaused = await enter('5');
		await leavePaused();
		const record = recordOf({ role: 'operator', text: 'Hello', author: 'desk' });
		const desk = bot.scope('chat', { execution: '6', userKey: undefined });
		await recordSent(desk, { record, text: 'Hello', isColleague: true });
		await enter('7');
		expect(await ids()).toEqual(['1', '2', '3', '4', '5', '6', '7']);
	});

	test.each(operations.slice(0, 2))("%s leaves out another member's", async (_which, ids) => {
		await enter('1');
		await enter('2', { userKey: 'bob' });
		await answer('3', await enter('3'));
		await enter('4', { userKey: 'bob' });
		expect(await ids()).toEqual(['1', '3']);
	});
});
