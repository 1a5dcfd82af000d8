import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { ROOT } from './processes.mjs';

const CREDENTIAL_OF = {
	lmChatOpenAi: 'openAiApi',
	postgresMemory: 'postgres',
	memoryVariables: 'postgres',
	memoryInbox: 'httpBasicAuth',
	redisMemory: 'redis',
	slack: 'slackApi',
	slackTrigger: 'slackApi',
	telegram: 'telegramApi',
	telegramTrigger: 'telegramApi',
};

/** An example with credentials chosen, which is all that a user does after importing it. */
export function loadExample(name, credentials) {
	const example = JSON.parse(readFileSync(join(ROOT, 'examples', `${name}.json`), 'utf8'));
	for (const node of example.nodes) {
		const kind = node.type.split('.').at(-1).replace(/Tool$/, '');
		const type =
			node.parameters.authentication === 'headerAuth' ? 'httpHeaderAuth' : CREDENTIAL_OF[kind];
		if (type) node.credentials = { [type]: credentials[type] };
	}
	return example;
}

export function chatPath(example) {
	return `${example.nodes.find(({ type }) => type.endsWith('.chatTrigger')).webhookId}/chat`;
}
