import {
	AIMessage,
	type BaseMessage,
	HumanMessage,
	SystemMessage,
	ToolMessage,
} from '@langchain/core/messages';

import { asObject } from '../util/json';
import type { MessageRecord } from './codec';
import type { Message } from './message';

export function toLangChain({ type, ...fields }: Message): BaseMessage {
	switch (type) {
		case 'human':
			return new HumanMessage(fields);
		case 'ai':
			return new AIMessage(fields);
		case 'system':
			return new SystemMessage(fields);
		case 'tool':
			return new ToolMessage({ ...fields, tool_call_id: fields.tool_call_id ?? '' });
	}
}

/** The fields that n8n's own nodes store for this message. */
export function fromLangChain(message: BaseMessage): MessageRecord {
	const { type, data } = message.toDict();
	const { content, additional_kwargs } = message;
	// Chat Memory Manager sets hideFromUI after construction, which toDict can miss.
	return { ...asObject(data), content, additional_kwargs, type };
}
