// The example of a web chat with a hand-off, as a visitor sees it in n8n's chat window.
import { randomUUID } from 'node:crypto';

import { expect, onTestFinished, test } from 'vitest';

import { chatPath } from '../../scripts/lib/examples.mjs';
import { scriptedReply } from '../../scripts/lib/model/script.mjs';
import { openChatWindow } from '../support/browser.mjs';
import { inboxClient } from '../support/inbox.mjs';
import { useN8n } from '../support/n8n.mjs';
import { exampleWithOutside } from '../support/outside.mjs';

const n8n = useN8n();
const NOTICE =
	'A colleague will answer you here. Write again or reload this page to see the answer.';

async function openExample({ responseMode, enableStreaming }) {
	const { example, outside } = await exampleWithOutside(n8n, 'web-chat-hand-off');
	const node = (title) => example.nodes.find(({ name }) => name === title);
	const trigger = node('When chat message received');
	const inbox = node('Memory Inbox');
	[trigger.webhookId, inbox.parameters.path] = [randomUUID(), randomUUID()];
	Object.assign(trigger.parameters.options, { responseMode });
	Object.assign(node('AI Agent').parameters.options, { enableStreaming });
	await n8n.api.publish(example);
	const team = await inboxClient(`${n8n.api.url}/webhook/${inbox.parameters.path}`);
	const window = await openChatWindow(`${n8n.api.url}/webhook/${chatPath(example)}`);
	onTestFinished(() => window.close());
	return { window, team, outside };
}

test.each([
	['without streaming', {}],
	['with streaming', { responseMode: 'streaming' }],
	['with streaming, but not by the agent', { responseMode: 'streaming', enableStreaming: false }],
])('%s', { timeout: 300_000 }, async (_name, settings) => {
	const { window, team, outside } = await openExample(settings);
	/** The paragraphs after the visitor's last message, in however many bubbles. */
	async function answer() {
		const bubbles = await window.bubbles();
		const after = bubbles.slice(bubbles.findLastIndex((it) => it.startsWith('user: ')) + 1);
		return after.flatMap((bubble) => bubble.replace('bot: ', '').split(/\n+/));
	}
	async function exchange(text, ...expected) {
		await window.say(text);
		await expect.poll(answer).toEqual(expected);
	}
	const reply = async (text) => expect(await team.reply(key, text)).toBe('sent');
	n8n.model.reply = async (request) => {
		const { role, text } = request.messages.at(-1);
		if (text === 'Break') throw new Error('The model is down');
		if (text === 'Refund?') await reply('Approved');
		if (role === 'tool') return { text: 'I have called a colleague.' };
		const call = { id: 'call_1', name: 'Memory_Tool', args: { action: 'handOff', text: 'Asked' } };
		return text === 'A person, please' ? { calls: [call] } : scriptedReply(request);
	};

	await exchange('Hello', 'Re: Hello');
	await exchange('A person, please', 'I have called a colleague.');
	const [{ key }] = (await team.ask('waiting')).conversations;
	await expect.poll(() => outside.forwarded).toEqual([{ key, reason: 'Asked' }]);
	await exchange('It is order 5', NOTICE);
	expect(outside.forwarded.slice(1)).toEqual([{ key, text: 'It is order 5' }]);

	await reply('It ships today');
	await exchange('Anyone there?', 'It ships today');
	await exchange('Thanks', NOTICE);

	await reply('You are welcome');
	await window.reload();
	const shown = [
		...[
			'user: Hello',
			'bot: Re: Hello',
			'user: A person, please',
			'bot: I have called a colleague.',
		],
		...['user: It is order 5', 'bot: It ships today', 'user: Anyone there?', 'user: Thanks'],
		'bot: You are welcome',
	];
	await expect.poll(async () => (await window.bubbles()).slice(-shown.length)).toEqual(shown);
	// The reload might have been in another tab, so it does not use the reply up.
	await exchange('Bye', 'You are welcome');

	await reply('Back to the bot');
	await team.ask('handBack', { key });
	await window.say('Break');
	await expect.poll(async () => (await team.ask('waiting')).failed).toMatchObject([{ key }]);
	// A stream has carried it before the model failed.
	const owed = settings.responseMode ? [] : ['Back to the bot'];
	await exchange('One more thing', ...owed, 'Re: One more thing');

	const isSeen = settings.responseMode && settings.enableStreaming !== false;
	await exchange('Refund?', ...(isSeen ? ['Re: Refund?'] : []), 'Approved');
	const texts = await team.texts(key);
	expect(texts.slice(texts.indexOf('Refund?'))).toEqual([
		'Refund?',
		'Approved',
		...(isSeen ? ['Re: Refund?'] : []),
	]);
});
