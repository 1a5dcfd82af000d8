import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';

import { agentNode, publishFlow } from '../../scripts/lib/bot.mjs';
import { startModel } from '../../scripts/lib/model/server.mjs';
import { startN8n } from '../../scripts/lib/n8n.mjs';
import { openAiModel } from '../../scripts/lib/workflows.mjs';
import { time } from './measure.mjs';

/** After a reply, n8n saves the execution and collects garbage, which must not slow the next. */
const SETTLE_MS = 170;

/** A real n8n, and a scripted model that answers with `reply`. */
export async function startBots(reply, env) {
	const [n8n, model] = await Promise.all([startN8n({ env }), startModel(reply)]);
	const { api } = n8n;
	const openAi = await api.credential('openAiApi', { apiKey: 'none', url: `${model.url}/v1` });

	return {
		api,
		openAi,
		userFolder: n8n.userFolder,
		async publish(subNodes) {
			const chatModel = [openAiModel('Model', openAi), 'ai_languageModel'];
			const flow = await publishFlow(api, agentNode(), [chatModel, ...subNodes]);
			return {
				id: flow.id,
				post: flow.post,
				execution: flow.execution,
				/** Gives the time from webhook to reply, and the model's requests. */
				async ask(user, text, fields) {
					model.requests = [];
					const took = await time(async () =>
						assert.equal((await flow.post({ user, text, ...fields })).status, 200),
					);
					await sleep(SETTLE_MS);
					return { took, requests: model.requests };
				},
			};
		},
		stop: () => Promise.all([model.stop(), n8n.stop()]),
	};
}
