import { afterEach, expect, inject, test, vi } from 'vitest';

import { loadExample } from '../../scripts/lib/examples.mjs';
import { sql } from '../../scripts/lib/servers.mjs';
import { ourNode, workflow } from '../../scripts/lib/workflows.mjs';
import { openEditor } from '../support/browser.mjs';
import { questions, useN8n } from '../support/n8n.mjs';

const n8n = useN8n();
let editor;

vi.setConfig({ testTimeout: 300_000 });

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

test('the walk-through: from an empty canvas to a bot that remembers', async () => {
	const empty = { name: 'My first bot', nodes: [], connections: {} };
	editor = await openEditor(n8n.api, await n8n.api.create(empty));
	const { page, byId, screenshot } = editor;

	await byId('node-creator-plus-button').click();
	await editor.panelItems.getByText('On chat message').click();
	await editor.closeNode();
	await editor.clickPlus(editor.output('When chat message received'));
	await editor.pick('AI Agent');
	await editor.closeNode();
	await editor.clickPlus(editor.input('AI Agent', 'ai_languageModel'));
	await editor.pick('OpenAI Chat Model');
	await editor.closeNode();
	await byId('zoom-to-fit').click();
	await screenshot('agent', { x: 200, y: 150, width: 1080, height: 620 });

	await editor.clickPlus(editor.input('AI Agent', 'ai_memory'));
	await editor.panelItems.first().waitFor();
	expect((await editor.panelItems.allInnerTexts()).map((name) => name.trim())).toEqual(
		expect.arrayContaining([
			'Window Buffer Memory',
			'Summary Buffer Memory',
			'Postgres Memory',
			'Redis Memory',
		]),
	);
	await screenshot('memory-list');
	await editor.pick('Window Buffer Memory');
	await page.getByRole('button', { name: 'Add to workflow' }).click();
	await expect.poll(() => editor.field('storage').inputValue()).toBe('File');
	await expect.poll(() => editor.field('sessionTTL').inputValue()).toBe('0');
	await editor.settingsScreenshot('window-settings');
	expect(await page.getByRole('link', { name: 'Docs' }).getAttribute('href')).toContain(
		'https://www.npmjs.com/package/n8n-nodes-session-memory',
	);
	await editor.closeNode();

	await byId('workflow-chat-button').click();
	await editor.chat('My name is Alice', 'Nice to meet you, Alice.');
	await editor.chat('What did I say my name was?', 'You said your name is Alice.');
	expect(questions(n8n.asked().at(-1))).toEqual([
		'My name is Alice',
		'What did I say my name was?',
	]);

	await editor.openLog('Window Buffer Memory');
	const log = () => byId('log-details-output').innerText();
	await expect
		.poll(log)
		.toMatch(/Gave the model 1 turn: 19 tokens[^]*My name is Alice[^]*__Window_Buffer_Memory/);
	await byId('log-details-header').getByText('Input').click();
	await editor.showAll();
	await expect.poll(() => page.getByText('Workflow executed successfully').count()).toBe(0);
	await screenshot('editor');

	await editor.openNode('When chat message received');
	await editor.toggle('Make Chat Publicly Available');
	// The fields of a public chat come a moment later, and push Add Field down.
	await editor.field('initialMessages').waitFor();
	await page.getByPlaceholder('Add Field').click();
	await page.getByRole('option').getByText('Load Previous Session').click();
	await editor.choose('loadPreviousSession', 'From Memory');
	await editor.closeNode();
	await expect.poll(() => editor.inputsOf('When chat message received')).toEqual(['Memory']);
});

test('Postgres Memory takes a pasted URL, and shows an input when it needs one', async () => {
	editor = await openEditor(n8n.api, await n8n.api.create(chatWithoutMemory()));
	const { page, byId, screenshot } = editor;

	await editor.clickPlus(editor.input('AI Agent', 'ai_memory'));
	await editor.pick('Postgres Memory', 'supabase');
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

	const table = `editor_${Date.now()}`;
	await editor.field('tableName').fill(table);
	await editor.settingsScreenshot('postgres-settings');
	await editor.closeNode();

	await byId('workflow-chat-button').click();
	await editor.chat('My name is Alice', 'Nice to meet you, Alice.');
	expect(await sql(inject('postgres'), `SELECT FROM ${table}`)).toHaveLength(2);

	const inputs = () => editor.inputsOf('Postgres Memory');
	expect(await inputs()).toEqual([]);
	await editor.openNode('Postgres Memory');
	await editor.choose('strategy', 'Summary');
	expect(await editor.field('maxTokenLimit').inputValue()).toBe('2000');
	await editor.closeNode();
	await expect.poll(inputs).toEqual(['Summary Model']);

	await editor.openNode('Postgres Memory');
	const offered = await editor.offeredOptions();
	await screenshot('options');
	expect(offered.filter((label) => /Recall|Fact|Groups/.test(label))).toEqual([
		'Recall',
		'Learn Facts',
	]);
	// The editor takes no digit that would pass the maximum.
	for (const [label, name, typed, taken] of [
		['Summary Timeout', 'summaryTimeout', '5000', '500'],
		["Reading Limit of the Memory's Model", 'modelContextTokens', '2048', '2048'],
	]) {
		await editor.addOption(label);
		await editor.field(name).click({ clickCount: 3 });
		await editor.field(name).pressSequentially(typed);
		await editor.field(name).press('Tab');
		await expect.poll(() => editor.field(name).inputValue()).toBe(taken);
	}
	for (const label of ['Learn Facts', 'Recall', 'Recall by Meaning']) await editor.addOption(label);
	expect(await editor.offeredOptions()).toEqual(
		expect.arrayContaining(['Max Size of Facts', 'Max Size of Recalled Turns']),
	);
	await editor.addOption('User Time to Live');
	await editor.field('userTTL').click({ clickCount: 3 });
	await editor.field('userTTL').pressSequentially('600');
	await editor.field('userTTL').press('Tab');
	await editor.toggle('Learn Facts');
	await editor.toggle('Learn Facts');
	await expect.poll(() => editor.field('userTTL').inputValue()).toBe('600');
	await editor.settingsScreenshot('options-on');
	await editor.closeNode();
	await expect.poll(inputs).toEqual(['Model', 'Embeddings']);
	await editor.showAll();
	await screenshot('memory-inputs');
});

test('the main-flow nodes show their inputs, outputs and only the fields that apply', async () => {
	const at = (x, y) => ({ position: [x, y] });
	const nodes = [
		ourNode('Message Gate', 'messageGate', {}, at(0, 0)),
		ourNode('Conversations', 'memoryConversations', {}, at(400, 0)),
		ourNode('Variables', 'memoryVariables', { operation: 'getAll', scope: 'user' }, at(800, 0)),
		ourNode('Window', 'windowBufferMemory', { contextWindowLength: 1 }, at(240, 240)),
		ourNode('Summary', 'summaryBufferMemory', {}, at(440, 240)),
		ourNode('Redis', 'redisMemory', {}, at(800, 240)),
	];
	const links = ['Message Gate', 'Conversations'].map((to) => ['Window', to, 'ai_memory']);
	editor = await openEditor(n8n.api, await n8n.api.create(workflow('All nodes', nodes, links)));
	const { byId, screenshot } = editor;

	const subtitles = nodes.map(({ name }) => editor.node(name).innerText());
	expect((await Promise.all(subtitles)).map((text) => text.trim().split('\n').at(-1))).toEqual([
		'after 3 s of quiet',
		'List conversations',
		'Get user variables',
		'last turn',
		'max 2000 tokens',
		'last 5 turns',
	]);
	expect(await editor.output('Message Gate').allInnerTexts()).toEqual([
		'Ready',
		'Paused',
		'Skipped',
	]);
	for (const name of ['Message Gate', 'Conversations'])
		expect(await editor.inputsOf(name)).toContain('Memory');
	await screenshot('all-nodes');

	await editor.openNode('Conversations');
	await editor.choose('operation', 'Conversation: Append');
	await editor.field('author').waitFor();
	expect(await editor.field('duration').count()).toBe(0);
	await editor.toggle('Pause the Bot');
	expect(await editor.field('duration').inputValue()).toBe('3600');
	await editor.settingsScreenshot('conversations-settings');
	await editor.closeNode();

	for (const [name, field] of [
		['Message Gate', 'quietPeriod'],
		['Variables', 'store'],
		['Summary', 'storage'],
		['Redis', 'strategy'],
	]) {
		await editor.openNode(name);
		await editor.field(field).waitFor();
		await editor.settingsScreenshot(`${name.split(' ').at(-1).toLowerCase()}-settings`);
		await editor.closeNode();
	}

	await byId('node-creator-plus-button').click();
	await editor.pick('Memory Variables');
	await editor.panelItems.getByText('Store a value under a name').waitFor();
	await screenshot('variables-actions');
});
