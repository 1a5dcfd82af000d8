import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';

import { listen, LOOPBACK } from '../processes.mjs';
import * as anthropic from './anthropic.mjs';
import * as gemini from './gemini.mjs';
import * as openai from './openai.mjs';
import { scriptedReply } from './script.mjs';

function providerFor(url) {
	if (url.includes('/chat/completions')) return openai;
	if (url.includes('/v1/messages')) return anthropic;
	return /generateContent/i.test(url) ? gemini : undefined;
}

/**
 * A scripted stand-in for OpenAI's, Anthropic's and Gemini's APIs. It keeps no state between
 * requests, and refuses a history that breaks the provider's documented rules.
 */
export async function startModel(reply = scriptedReply) {
	const model = { requests: [], refusals: [], reply };
	const server = createServer(async (request, response) => {
		const send = (status, body) =>
			response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
		const provider = providerFor(request.url);
		if (!provider) return send(200, { data: [{ id: 'scripted' }] });
		const body = await json(request);
		const seen = { body, ...provider.read(body, request.url) };
		model.requests.push(seen);
		try {
			const broken = provider.brokenRule(body);
			if (broken) {
				model.refusals.push(broken);
				throw new Error(broken);
			}
			const answer = await model.reply(seen);
			if (!seen.stream) return send(200, provider.whole(answer));
			response.writeHead(200, { 'content-type': 'text/event-stream' });
			response.end(provider.events(answer).join(''));
		} catch (error) {
			send(400, { error: { type: 'invalid_request_error', code: 400, message: error.message } });
		}
	});
	model.url = `http://${LOOPBACK}:${await listen(server)}`;
	model.stop = () => server.close().closeAllConnections();
	return model;
}
