// Uploads through n8n's own agent, which sends its input's files to the model and never to its memory.
import { expect, test } from 'vitest';

import { agentNode } from '../../scripts/lib/bot.mjs';
import { openAiModel, ourNode, webhookNode, workflow } from '../../scripts/lib/workflows.mjs';
import { unique } from '../support/backends.mjs';
import { calculate, CALCULATOR, logOf, questions, useN8n } from '../support/n8n.mjs';

const n8n = useN8n();

const INVOICE = new File(['Total due: 4711 zorkmids'], 'invoice.txt', { type: 'text/plain' });
const PHOTO = new File(['pixels of a dent'], 'damage.png', { type: 'image/png' });
const PDF = new File(['%PDF terms'], 'terms.pdf', { type: 'application/pdf' });
const base64Of = async (file) => Buffer.from(await file.arrayBuffer()).toString('base64');

/** Webhook → Agent, with a Message Gate between them on request. A message is posted as a form. */
async function uploadBot(options, { hasGate, agentOptions = {}, model } = {}) {
	const path = unique();
	const sessionKey = "={{ $('Webhook').first().json.body.user }}";
	const memory = n8n.memory('postgresMemory', { tableName: unique(), sessionKey, options });
	const text = '={{ $json.chatInput ?? $json.body.text }}';
	const gate = ourNode('Gate', 'messageGate', { text: '={{ $json.body.text }}', quietPeriod: 0 });
	const get = ourNode('Get', 'memoryConversations', { operation: 'get' });
	const main = ['Webhook', ...(hasGate ? ['Gate'] : []), 'Agent', 'Get'];
	const nodes = [
		webhookNode(path),
		...(hasGate ? [gate] : []),
		agentNode(3.1, { text, options: agentOptions }),
		get,
		memory,
		model ?? openAiModel('Model', n8n.openAi),
		CALCULATOR[0],
	];
	const links = [
		...main.slice(1).map((to, index) => [main[index], to]),
		...main.slice(1).map((to) => ['Memory', to, 'ai_memory']),
		['Model', 'Agent', 'ai_languageModel'],
		['Calculator', 'Agent', 'ai_tool'],
	];
	const id = await n8n.api.publish(workflow('Uploads', nodes, links));
	await n8n.api.webhook(path, { user: 'first', text: 'is it published?' });
	return {
		execution: () => n8n.api.lastExecution(id),
		/** Gives Get's messages. */
		async send(words, ...files) {
			const body = new FormData();
			body.set('user', 'ann');
			body.set('text', words);
			for (const [index, file] of files.entries()) body.set(`file${index}`, file);
			const response = await fetch(`${n8n.api.url}/webhook/${path}`, { method: 'POST', body });
			if (!response.ok) throw await n8n.api.failure(id, { status: response.status, text: '' });
			return (await response.json())[0].messages;
		},
	};
}

const lastRequest = () => JSON.stringify(n8n.asked().at(-1).body);

test('with nothing set, the model and Get have the name of an upload', async () => {
	const bot = await uploadBot({});
	const [question] = await bot.send('keep this', PDF);
	expect(question.files).toEqual([{ name: 'terms.pdf', type: 'application/pdf', bytes: 10 }]);
	await bot.send('what did I send?');
	expect(questions(n8n.asked().at(-1))[0]).toBe(
		'keep this\n\n[Attached file "terms.pdf" (application/pdf)]',
	);
});

test.each([false, true])(
	'kept files reach each round of the next turn, and not the log (gate: %s)',
	async (hasGate) => {
		const bot = await uploadBot({ keepFilesFor: 600 }, { hasGate });
		const [question] = await bot.send('keep these', INVOICE, PHOTO, PDF);
		// n8n gives a form's files in the order in which it finished saving them.
		expect(question.files.map(({ name }) => name).sort()).toEqual([
			'damage.png',
			'invoice.txt',
			'terms.pdf',
		]);
		await bot.send(calculate('4711*2'));
		expect(n8n.asked().at(-1).messages.at(-1).role).toBe('tool');
		expect(lastRequest()).toContain('4711 zorkmids');
		expect(lastRequest()).toContain(`data:image/png;base64,${await base64Of(PHOTO)}`);
		expect(lastRequest()).not.toContain(await base64Of(PDF));
		expect(JSON.stringify(logOf(await bot.execution()))).not.toContain('zorkmids');
	},
);

test("a PDF is given in its model's form, also after a turn that used a tool", async () => {
	const model = { ...openAiModel('Model', n8n.openAi), typeVersion: 1.3 };
	const agentOptions = { passthroughBinaryPdfs: true };
	const bot = await uploadBot({ keepFilesFor: 600 }, { agentOptions, model });
	const { reply } = n8n.model;
	const call = { calls: [{ id: 'c1', name: 'Calculator', args: { input: '1+1' } }] };
	const answers = [call, { text: 'Filed.' }];
	n8n.model.reply = (request) => answers.shift() ?? reply(request);
	await bot.send('keep this', PDF);
	await bot.send('what does it say?');
	expect(n8n.asked().at(-1).body.input[0].content).toContainEqual({
		type: 'input_file',
		filename: 'terms.pdf',
		file_data: `data:application/pdf;base64,${await base64Of(PDF)}`,
	});
});
