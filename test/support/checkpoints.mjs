// A bot whose executions can be held between its nodes, so that a test can kill a worker there.
import { randomUUID } from 'node:crypto';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';

import { agentNode } from '../../scripts/lib/bot.mjs';
import { listen, LOOPBACK } from '../../scripts/lib/processes.mjs';
import {
	baseNode,
	openAiModel,
	ourNode,
	webhookNode,
	workflow,
} from '../../scripts/lib/workflows.mjs';
import { unique } from './backends.mjs';

/** Gives each item back as it came, at once unless it was asked to hold the next one of that place. */
export async function startCheckpoint() {
	const holders = new Map();
	const server = createServer(async (request, response) => {
		const { place, execution, item } = await json(request);
		const release = () =>
			response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(item));
		const hold = holders.get(place) ?? release;
		holders.delete(place);
		hold({ execution, release });
	});
	return {
		url: `http://${LOOPBACK}:${await listen(server)}`,
		holdNext: (place) => new Promise((resolve) => holders.set(place, resolve)),
		stop: () => server.close().closeAllConnections(),
	};
}

/** Gate → "Before the agent" → Agent → "After the agent" → Reply. A delivery's first item is answered. */
export async function botWithCheckpoints(n8n, memoryType, url) {
	const path = randomUUID();
	const checkpoint = (place) => {
		const jsonBody = `={{ JSON.stringify({ place: '${place}', execution: $execution.id, item: $json }) }}`;
		const parameters = { method: 'POST', url, sendBody: true, specifyBody: 'json', jsonBody };
		return baseNode(place, 'httpRequest', 4.2, parameters, { executeOnce: true });
	};
	const gate = { text: '={{ $json.text }}', messageId: '={{ $json.id }}', quietPeriod: 0 };
	const chain = [
		webhookNode(path),
		baseNode('Source', 'splitOut', 1, { fieldToSplitOut: 'body.items', options: {} }),
		ourNode('Gate', 'messageGate', gate),
		checkpoint('Before the agent'),
		agentNode(3.1, { promptType: 'auto' }),
		checkpoint('After the agent'),
		ourNode('Reply', 'messageGate', { direction: 'reply' }),
	];
	const others = [
		baseNode('Skipped', 'noOp', 1),
		n8n.memory(memoryType, { tableName: unique() }),
		openAiModel('Model', n8n.openAi),
	];
	const id = await n8n.api.publish(
		workflow(
			'Checkpoints',
			[...chain, ...others],
			[
				...chain.slice(1).map(({ name }, index) => [chain[index].name, name]),
				['Gate', 'Skipped', 'main', 2],
				['Model', 'Agent', 'ai_languageModel'],
				...['Gate', 'Agent', 'Reply'].map((to) => ['Memory', to, 'ai_memory']),
			],
		),
	);
	const post = (...items) => n8n.api.webhook(path, { items });
	return {
		post,
		async send(message) {
			const { status, text } = await post(message);
			if (status !== 200) throw await n8n.api.failure(id, { status, text });
			return JSON.parse(text)[0];
		},
	};
}
