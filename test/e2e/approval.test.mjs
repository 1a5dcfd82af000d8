// n8n's own approval tool, which asks a person through a stand-in for Telegram.
import { randomUUID } from 'node:crypto';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';

import { beforeAll, expect, inject, test } from 'vitest';

import { appendMessages } from '#core/conversation/append';
import { viewConversation } from '#core/operations/view';
import { openMemory } from '../../scripts/lib/memory.mjs';
import { scriptedReply } from '../../scripts/lib/model/script.mjs';
import { listen, LOOPBACK } from '../../scripts/lib/processes.mjs';
import { sql } from '../../scripts/lib/servers.mjs';
import { human } from '../../scripts/lib/turns.mjs';
import { aiNode, baseNode } from '../../scripts/lib/workflows.mjs';
import { closing, postgres } from '../support/backends.mjs';
import { conversations, publishDesk } from '../support/desk.mjs';
import { calculate, CALCULATOR, useN8n } from '../support/n8n.mjs';

const n8n = useN8n();
const GUARDED = 'use Guarded {"toolParameters":{"input":"6*7"},"hitlParameters":{}}';
const buttonRows = [];
let credentials;

beforeAll(async () => {
	const telegram = createServer(async (request, response) => {
		buttonRows.push((await json(request)).reply_markup.inline_keyboard[0]);
		response.setHeader('content-type', 'application/json').end('{"ok":true,"result":{}}');
	});
	const baseUrl = `http://${LOOPBACK}:${await listen(telegram)}`;
	credentials = await n8n.api.credential('telegramApi', { accessToken: 'none', baseUrl });
	return () => telegram.close().closeAllConnections();
});

function talkative(request) {
	const round = n8n.asked().length;
	return { text: `Step ${round}.`, reasoning: `thought ${round}`, ...scriptedReply(request) };
}

/** Starts a turn, and comes back once it waits for the approval. */
async function waitingForApproval(text, reply = talkative) {
	n8n.model.reply = reply;
	const { table: tableName, dump, chats } = closing(postgres(inject('postgres')));
	const options = { userKey: '={{ $json.person }}', recall: true };
	const memory = n8n.memory('postgresMemory', { tableName, options });
	const approval = baseNode(
		'Approval',
		'telegramHitlTool',
		1.2,
		{ chatId: '1', message: 'May I?', approvalOptions: { values: { approvalType: 'double' } } },
		{ credentials, webhookId: randomUUID() },
	);
	const guarded = [aiNode('Guarded', 'toolCalculator', 1), 'ai_tool', 'Approval'];
	const bot = await n8n.bot(memory, { subNodes: [CALCULATOR, [approval, 'ai_tool'], guarded] });
	const status = async () => (await n8n.api.executions(bot.id))[0]?.status;
	bot.post({ user: 'chat', person: 'ann', text }).catch(() => {});
	await expect.poll(status).toBe('waiting');
	return {
		memory,
		dump,
		chats,
		async press(label) {
			const { url } = buttonRows.pop().find((button) => button.text.includes(label));
			const { pathname, search } = new URL(url);
			// n8n takes a request without a browser's name for a link preview, and ignores it.
			const headers = { 'user-agent': 'Mozilla/5.0 (X11; Linux x86_64; rv:130.0) Firefox/130.0' };
			await fetch(n8n.api.url + pathname + search, { headers });
			await expect.poll(status).toMatch(/success|error/);
		},
		/** Between the question and the reply: words, reasoning and tools of a request, or a result. */
		async traffic() {
			const rows = await sql(inject('postgres'), `SELECT message FROM ${tableName} ORDER BY id`);
			return rows
				.slice(1, -1)
				.map(({ message: { type, content, additional_kwargs, tool_calls } }) =>
					type === 'tool'
						? content
						: [content, additional_kwargs.reasoning_content, ...tool_calls.map(({ name }) => name)],
				);
		},
	};
}

const resultsLastGiven = () =>
	n8n
		.asked()
		.at(-1)
		.messages.flatMap(({ role, text }) => (role === 'tool' ? text : []));

test.each([
	['Approve', /42/, GUARDED],
	['Approve', /42/, `${GUARDED}; ${calculate('2+3')}; ${calculate('1+1')}`],
	['Decline', /rejected/, GUARDED],
	['Decline', /rejected/, `${GUARDED}; ${calculate('2+3')}; ${calculate('1+1')}`],
])('%s is stored as the model was given it: %s in %s', async (button, outcome, text) => {
	const run = await waitingForApproval(text);
	await run.press(button);
	const results = resultsLastGiven();
	expect(results[0]).toEqual(expect.stringMatching(outcome));
	expect(results.length).toEqual(text.split(';').length);
	expect(await run.traffic()).toEqual(
		results.flatMap((result, index) => [
			[`Step ${index + 1}.`, `thought ${index + 1}`, index === 0 ? 'Guarded' : 'Calculator'],
			result,
		]),
	);
});

test('the inbox shows that a run waits, until it is decided', async () => {
	const run = await waitingForApproval(GUARDED);
	const { scope } = openMemory(run.chats, 'chat');
	await appendMessages(scope, [{ record: human('earlier') }]);
	expect((await viewConversation(scope)).runWaitingSince).not.toBe(null);
	await run.press('Approve');
	expect((await viewConversation(scope)).runWaitingSince).toBe(null);
});

test('a denial after which the model fails is stored as a denial', async () => {
	const run = await waitingForApproval(GUARDED, (request) => {
		if (request.messages.at(-1).role === 'tool') throw new Error('overloaded');
		return talkative(request);
	});
	await run.press('Decline');
	expect((await run.traffic())[1]).toBe('[The call was not approved, so the tool did not run.]');
});

test.each(['Approve', 'Decline'])('a user erased before %s leaves nothing', async (button) => {
	const run = await waitingForApproval(`my zebra: ${GUARDED}; ${calculate('2+3')}`);
	const desk = await publishDesk(n8n, run.memory, [
		conversations('eraseUser', { operation: 'eraseUser' }),
	]);
	await desk.run('eraseUser', { person: 'ann' });
	await run.press(button);
	expect(resultsLastGiven()).toHaveLength(2);
	expect(await run.dump()).not.toMatch(/zebra|Step|thought|Guarded/);
});
