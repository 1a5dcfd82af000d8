import { afterEach, expect, inject, test } from 'vitest';

import { loadExample } from '../../scripts/lib/examples.mjs';
import { sql } from '../../scripts/lib/servers.mjs';
import { openEditor } from '../support/browser.mjs';
import { questions, useN8n } from '../support/n8n.mjs';

const n8n = useN8n();
let editor;

afterEach(async ({ task }) => {
	if (task.result.state === 'fail') await editor.screenshot('failure');
	await editor.close();
});

function chatWithoutMemory() {
	const { nodes, connections } = loadExample('web-chat-window', n8n.credentials);
	delete connections['Window Buffer Memory'];
	const kept = nodes.filter(({ type }) => !/Memory$|stickyNote$/.test(type));
	kept[0].parameters = { options: {} };
	kept[2].position = [96, 208];
	return { name: 'Support chat', nodes: kept, connections };
}

test('a new user adds a memory, chats, reads its log and switches it to a summary', async () => {
	editor = await openEditor(n8n.api, await n8n.api.create(chatWithoutMemory()));
	const { page, byId, screenshot } = editor;

	await editor.input('AI Agent', 'ai_memory').getByTestId('canvas-handle-plus').click();
	const choices = byId('node-creator-item-name');
	await choices.first().waitFor();
	expect((await choices.allInnerTexts()).map((name) => name.trim())).toEqual(
		expect.arrayContaining([
			'Window Buffer Memory',
			'Summary Buffer Memory',
			'Postgres Memory',
			'Redis Memory',
		]),
	);
	await screenshot('memory-list');
	await byId('node-creator-search-bar').fill('supabase');
	await choices.getByText('Postgres Memory', { exact: true }).click();
	await page.getByRole('button', { name: 'Add to workflow' }).click();

	await byId('node-credentials-select').click();
	await byId('node-credentials-select-item-new').click();
	await page.getByRole('button', { name: 'Host and Password' }).click();
	await page.getByRole('menuitem', { name: 'Connection URL' }).click();
	const { host, port, password } = inject('postgres');
	await editor
		.field('url')
		.fill(`postgresql://postgres:${encodeURIComponent(password)}@${host}:${port}`);
	await screenshot('credential');
	await page.getByRole('button', { name: 'Save' }).click();
	await page.getByText('Credential successfully created').waitFor();

	await editor.field('tableName').fill('editor_chats');
	await screenshot('postgres-settings');
	await editor.closeNode();

	await byId('workflow-chat-button').click();
	await editor.chat('My name is Alice', 'Nice to meet you, Alice.');
	await editor.chat('What did I say my name was?', 'You said your name is Alice.');
	expect(questions(n8n.asked().at(-1))).toEqual([
		'My name is Alice',
		'What did I say my name was?',
	]);

	expect(await sql(inject('postgres'), 'SELECT FROM editor_chats')).toHaveLength(4);

	await editor.openLog('Postgres Memory');
	const log = () => byId('log-details-output').innerText();
	await expect.poll(log).toMatch(/turns[^]*tokens[^]*My name is Alice[^]*__Postgres_Memory/);
	await byId('zoom-to-fit').click();
	await expect.poll(() => page.getByText('Workflow executed successfully').count()).toBe(0);
	await screenshot('chat-and-log');

	const summaryModel = editor.input('Postgres Memory', 'ai_languageModel');
	expect(await summaryModel.count()).toBe(0);
	await editor.openNode('Postgres Memory');
	await editor.choose('strategy', 'Summary');
	expect(await editor.field('maxTokenLimit').inputValue()).toBe('2000');
	await screenshot('summary-settings');
	await editor.closeNode();
	await expect.poll(() => summaryModel.innerText()).toContain('Summary Model');
	await screenshot('summary-input');
});
