// Whose facts and conversations a workflow's agent gets, in a real n8n.
import { expect, test } from 'vitest';

import { ourNode } from '../../scripts/lib/workflows.mjs';
import { unique } from '../support/backends.mjs';
import { lines, logOf, useN8n } from '../support/n8n.mjs';

const n8n = useN8n();

function botOn(tableName, more) {
	const options = { userKey: '={{ $json.customer }}', recall: true, ...more };
	const tool = ourNode('Notes', 'toolMemory', {});
	const memory = n8n.memory('postgresMemory', { tableName, options });
	return n8n.bot(memory, {
		subNodes: [
			[tool, 'ai_tool'],
			[memory, 'ai_memory', 'Notes'],
		],
	});
}

async function shown(bot, item) {
	await bot.run({ user: unique(), customer: '1001', text: 'What is my prescription?', ...item });
	return lines(n8n.asked().at(-1)).join('\n');
}

test("a copy of a bot gets nothing about the first one's customer, unless it shares users", async () => {
	const table = unique();
	const first = await botOn(table);
	await shown(first, { text: 'My prescription is for sertraline' });
	await shown(first, { text: 'use Notes {"action":"remember","text":"Takes lithium"}' });
	expect(await shown(first)).toMatch(/lithium.*sertraline/s);

	const copy = await botOn(table);
	expect(await shown(copy)).toBe('user: What is my prescription?');
	const [{ warnings }] = logOf(await copy.execution());
	expect(warnings.join()).toContain('Share Users With Other Workflows');
	const search = 'use Notes {"action":"search","text":"prescription"}';
	expect(await shown(copy, { text: search })).not.toContain('sertraline');

	expect(await shown(await botOn(table, { shareUsers: true }))).toMatch(/lithium.*sertraline/s);
});

test("a guest who writes in a user's chat keeps that user's other chats out of it", async () => {
	const bot = await botOn(unique());
	await shown(bot, { text: 'My prescription is for sertraline' });
	await shown(bot, { user: 'group', text: 'Hello all' });
	await shown(bot, { user: 'group', customer: '', text: 'Who are you?' });
	expect(await shown(bot, { user: 'group' })).not.toContain('sertraline');
});
