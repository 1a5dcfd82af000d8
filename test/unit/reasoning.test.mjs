import { expect, test } from 'vitest';

import { withoutReasoning, escapeReasoningTags } from '#core/models/reasoning';

test.each([
	'<think>weighing it up</think>Jim teaches.',
	'weighing it up </think>Jim teaches.',
	'<thinking>weighing [it] up</thinking>\n\nJim teaches.',
	'[THINK]weighing it up[/THINK]Jim teaches.',
	'<Thought>weighing</Thought><reasoning>it up</reasoning> Jim teaches.',
	'<seed:think>weighing it up</seed:think>Jim teaches.',
	'◁think▷weighing it up◁/think▷Jim teaches.',
	'<think>weighing it up</think>\n<answer>Jim teaches.</answer>',
	'<|begin_of_thought|>weighing<|end_of_thought|><|begin_of_solution|>Jim teaches.<|end_of_solution|>',
	'<|START_THINKING|>weighing<|END_THINKING|><|START_RESPONSE|>Jim teaches.<|END_RESPONSE|>',
	'<|channel|>analysis<|message|>weighing<|end|><|start|>assistant<|channel|>final<|message|>Jim teaches.',
	'<|channel>thought\nweighing it up<channel|>Jim teaches.',
	'Jim <think>or is it Tim?</think>teaches.',
	'Jim teaches.<think>and was cut off',
	'Jim teaches.',
])('%j is "Jim teaches."', (answer) => {
	expect(withoutReasoning(answer).trim()).toBe('Jim teaches.');
});

test('reasoning that never ends leaves no answer', () => {
	expect(withoutReasoning('<think>weighing it')).toBe('');
});

test("a user's own marks survive being copied into an answer", () => {
	const copied = `Jim teaches. ${escapeReasoningTags('He wrote </think> and [THINK] today.')}`;
	expect(withoutReasoning(copied)).toBe('Jim teaches. He wrote (/think) and (THINK) today.');
});
