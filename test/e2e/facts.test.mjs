import { expect, test } from 'vitest';

import { agentNode } from '../../scripts/lib/bot.mjs';
import { logOf, questions, useN8n } from '../support/n8n.mjs';

const n8n = useN8n();

const memoryWith = (more) =>
	n8n.memory('windowBufferMemory', {
		sessionTTL: 3600,
		options: { userKey: '={{ $json.user }}', facts: true, ...more },
	});

test('"tomorrow" becomes a date, and the agent is told what today is', async () => {
	const bot = await n8n.bot(memoryWith());
	await bot.say('ann', 'My knee operation is tomorrow');
	let shown;
	await expect
		.poll(async () => (shown = questions(await bot.say('ann', 'q'))[0]))
		.toContain('Has a knee operation');
	const [, day, today] = /operation on ([\d-]+)".*\[Today is \w+, ([\d-]+)\.\]/s.exec(shown);
	expect(Date.parse(day) - Date.parse(today)).toBe(86_400_000);
});

test.each([
	['=Answer in rhymes: {{ $json.text }}', {}, /fixed text.*set User Message/],
	['=Answer in rhymes: {{ $json.text }}', { userMessage: '={{ $json.text }}' }, /^$/],
	['=Answer in rhymes: {{ $json.text }}', { facts: false }, /^$/],
	['= {{ $json.text }}\n', {}, /^$/],
])('the prompt %j with %j warns of %s', async (text, options, warning) => {
	const bot = await n8n.bot(memoryWith(options), { agent: agentNode(3.1, { text }) });
	await bot.say('bob', 'hello');
	const warnings = logOf(await bot.execution()).flatMap((run) => run.warnings ?? []);
	expect(warnings.join()).toMatch(warning);
});
