// The least that any memory node can cost: it hands the agent ten messages, and does nothing else.
// Its two switches add what n8n charges a real one for: the editor's log, and a credential.
const { AIMessage, HumanMessage } = require('@langchain/core/messages');

exports.Floor = class {
	description = {
		displayName: 'Do-Nothing Memory',
		name: 'floor',
		group: ['transform'],
		version: 1,
		description: 'Gives fixed messages, and stores nothing',
		defaults: { name: 'Do-Nothing Memory' },
		inputs: [],
		outputs: ['ai_memory'],
		credentials: [{ name: 'redis', displayOptions: { show: { usesCredential: [true] } } }],
		properties: [
			{ displayName: 'Text', name: 'text', type: 'string', default: '' },
			{ displayName: 'Show in the Log', name: 'isLogged', type: 'boolean', default: false },
			{
				displayName: 'Fetch a Credential',
				name: 'usesCredential',
				type: 'boolean',
				default: false,
			},
		],
	};

	async supplyData() {
		const { text, isLogged, usesCredential } = this.getNode().parameters;
		if (usesCredential) await this.getCredentials('redis');
		const messages = Array.from(
			{ length: 10 },
			(_, n) => new (n % 2 ? AIMessage : HumanMessage)(text),
		);
		const log = (action, shown) => {
			if (!isLogged) return;
			const { index } = this.addInputData('ai_memory', [[{ json: { action } }]]);
			const json = { action, messages: shown.map(({ type, content }) => ({ type, content })) };
			this.addOutputData('ai_memory', index, [[{ json }]]);
		};
		return {
			response: {
				memoryKeys: ['chat_history'],
				async loadMemoryVariables() {
					log('load', messages);
					return { chat_history: messages };
				},
				saveContext: async () => log('save', messages.slice(0, 2)),
			},
		};
	}
};
