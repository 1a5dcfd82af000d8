import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';

import { listen, LOOPBACK } from '../processes.mjs';
import * as anthropic from './anthropic.mjs';
import * as bedrock from './bedrock.mjs';
import * as embeddings from './embeddings.mjs';
import * as gemini from './gemini.mjs';
import * as ollama from './ollama.mjs';
import * as openai from './openai.mjs';
import * as responses from './responses.mjs';
import { scriptedReply } from './script.mjs';

const PROVIDERS = [
	[/\/chat\/completions/, openai],
	[/\/responses$/, responses],
	[/\/v1\/messages/, anthropic],
	[/generateContent/i, gemini],
	[/\/converse$/, bedrock],
	[/\/api\/chat$/, ollama],
];

/** For the editor's list of models, in OpenAI's and Anthropic's spelling and in Gemini's. */
const MODEL_LIST = { data: [{ id: 'scripted' }], models: [{ name: 'models/scripted' }] };

function send(response, status, body) {
	response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
}

/**
 * A scripted stand-in for the chat APIs of OpenAI, Anthropic, Gemini, Bedrock and Ollama, and for OpenAI's
 * embeddings. It keeps no state between requests, and refuses a history that breaks the provider's
 * documented rules. A test may replace `reply(request)` and `embed(text, request)` until `reset()`,
 * throw from them with a `status`, and set `ignoresEncoding` to get vectors as some local servers send them.
 * A reply with `stop: 'cap'` or `stop: 'filter'` ends as that provider's cut-off or filtered answers do.
 */
export async function startModel(reply = scriptedReply) {
	const embed = embeddings.scriptedVector;
	const model = {
		reset: () =>
			Object.assign(model, {
				requests: [],
				embeddings: [],
				refusals: [],
				reply,
				embed,
				ignoresEncoding: false,
			}),
	};

	function refuse(brokenRule) {
		if (!brokenRule) return;
		model.refusals.push(brokenRule);
		throw new Error(brokenRule);
	}

	async function serveChat(provider, body, url, response) {
		const seen = { body, ...provider.read(body, url) };
		model.requests.push(seen);
		refuse(provider.brokenRule(body));
		const answer = await model.reply(seen);
		if (!seen.stream) return send(response, 200, provider.whole(answer, body));
		const events = provider.events(answer, body);
		response.writeHead(200, { 'content-type': 'text/event-stream' }).end(events.join(''));
	}

	async function serveEmbeddings(body, response) {
		const seen = embeddings.read(body);
		model.embeddings.push(seen);
		refuse(embeddings.brokenRule(seen));
		const vectors = await Promise.all(seen.input.map((text) => model.embed(text, seen)));
		send(
			response,
			200,
			embeddings.whole(vectors, model.ignoresEncoding ? { model: body.model } : body),
		);
	}

	const server = createServer(async (request, response) => {
		const { method, url } = request;
		if (method === 'GET') return send(response, 200, MODEL_LIST);
		try {
			const body = await json(request);
			if (url.endsWith('/embeddings')) return await serveEmbeddings(body, response);
			const [, provider] = PROVIDERS.find(([path]) => path.test(url)) ?? [];
			if (!provider) throw new Error(`The stand-in does not serve ${url}`);
			await serveChat(provider, body, url, response);
		} catch ({ message, status = 400 }) {
			send(response, status, {
				message,
				error: { type: 'invalid_request_error', code: status, message },
			});
		}
	});
	model.url = `http://${LOOPBACK}:${await listen(server)}`;
	model.stop = () => server.close().closeAllConnections();
	return model.reset();
}
