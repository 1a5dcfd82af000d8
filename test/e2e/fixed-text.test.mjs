// A field's name, typed where the field's value was meant.
import { expect, test } from 'vitest';

import { baseNode } from '../../scripts/lib/workflows.mjs';
import { gatedBot } from '../support/gate.mjs';
import { useN8n } from '../support/n8n.mjs';

const n8n = useN8n();

test('a fixed User Message is refused before the model is asked', async () => {
	const options = { userMessage: 'chatInput' };
	const bot = await n8n.bot(n8n.memory('windowBufferMemory', { options }));
	expect(await bot.fail({ user: 'u', text: 'q' })).toMatch(
		/User Message is the fixed text "chatInput".*\{\{ \$json\.chatInput \}\}/,
	);
	expect(n8n.asked()).toEqual([]);
});

async function throughGate(gate) {
	const agent = baseNode('Ready', 'noOp', 1);
	const settings = { gate, agent, onError: 'continueRegularOutput' };
	const bot = await gatedBot(n8n, n8n.memory('windowBufferMemory'), settings);
	return await bot.send({ user: 'u', text: 'hi', output: 'Hello' });
}

test.each([
	{ text: 'chatInput', quietPeriod: 0 },
	{ text: 'output', direction: 'reply' },
])('the gate refuses %j', async (gate) => {
	expect((await throughGate(gate)).error).toContain(`{{ $json.${gate.text} }}`);
});

test('the gate passes a reply that is a fixed word', async () => {
	expect(await throughGate({ text: 'Thanks', direction: 'reply' })).toEqual({
		user: 'u',
		text: 'hi',
		output: 'Hello',
		replyTo: null,
		handedOff: null,
	});
});
