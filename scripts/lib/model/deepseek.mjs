/** In thinking mode, DeepSeek wants the reasoning of every past tool call back. */
export function missingReasoning({ model, messages }) {
	if (!/deepseek/i.test(model)) return undefined;
	const index = messages.findIndex(
		({ tool_calls, reasoning_content }) => tool_calls && typeof reasoning_content !== 'string',
	);
	return index < 0 ? undefined : `messages[${index}] must pass its reasoning_content back`;
}
