// What the model is told of the Memory Tool. This loads with n8n, so it imports nothing.
export const ACTIONS = {
	search:
		'"search" finds stored facts, and what was said in this and earlier conversations with the user. "text" is a few telling words. "from" and "to" may limit it to a range of dates. If it finds too little, try other words.',
	remember:
		'"remember" stores a lasting fact about the user for later conversations. "text" is one short sentence in their language. Set "core" for who they are, their health or safety, or a standing instruction. Never store passwords, codes or card numbers.',
	forget:
		'"forget" removes a fact and every message that repeats it, when the user asks for that. "text" is the fact itself with its value, such as "Lives at 5 Elm Road", and not a topic such as "address".',
	handOff:
		'"handOff" passes the conversation to a human colleague, when the user asks for one or you cannot help. "text" is the reason.',
};

export type Action = keyof typeof ACTIONS;

export const ACTION_NAMES = Object.keys(ACTIONS) as Action[];

export function describeTool(actions: Action[]) {
	const date = (end: string) => ({
		type: 'string',
		description: `For a search: the ${end} day, such as 2026-03-04`,
	});
	return {
		description: ['Your memory of this user.', ...actions.map((action) => ACTIONS[action])].join(
			'\n',
		),
		schema: {
			type: 'object',
			properties: {
				action: { type: 'string', enum: actions },
				text: { type: 'string' },
				...(actions.includes('remember') && { core: { type: 'boolean' } }),
				...(actions.includes('search') && { from: date('first'), to: date('last') }),
			},
			required: ['action'],
		},
	};
}
