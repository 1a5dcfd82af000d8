// Answers a request at the inbox's URL. Only a reply starts an execution.
import type { IWebhookFunctions, IWebhookResponseData } from 'n8n-workflow';

import { InputError, MemoryError } from '../../core/util/errors';
import { asObject, type JsonObject, tryParse } from '../../core/util/json';
import { toNodeError } from '../shared/errors';
import { type WiredMemory, wiringOf } from '../shared/memory/scope-input';
import { runtime } from '../shared/runtime';
import { perform } from './actions';
import { inboxDocument, SAFETY_HEADERS } from './document';
import { Login, throttleLogin } from './login';
import type { Answer } from './protocol';
import { InboxRequest, MAX_TEXT_CHARS, Refusal, type ReplyItem } from './request';

const MAX_BODY_CHARS = 200_000;

const MEMORY_FAILED =
	'The memory is not working just now. If this lasts, tell the inbox’s owner, who finds the cause in n8n’s log.';

const SAMPLE: ReplyItem = {
	key: 'sample',
	text: 'A sample reply',
	author: 'Support',
	userKey: null,
	replyTo: null,
	name: null,
	replyId: null,
};

interface Response {
	status: number;
	type?: 'text' | 'html' | 'json';
	body: string;
	headers?: Record<string, string>;
	item?: ReplyItem;
}

function json(status: number, answer: Answer<unknown>): Response {
	return { status, type: 'json', body: JSON.stringify(answer) };
}

async function page(ctx: IWebhookFunctions, login: Login, options: JsonObject): Promise<Response> {
	const { ip = '', headers } = ctx.getRequestObject();
	const { authorization, host } = headers;
	const client = JSON.stringify([ctx.getWorkflow().id, ip]);
	const isRight =
		authorization !== undefined &&
		(await throttleLogin(runtime, client, () => login.acceptsHeader(authorization)));
	if (isRight === 'tooMany')
		return { status: 429, body: 'Too many tries. Wait a minute, and reload.' };
	if (!isRight) {
		const challenge = { 'WWW-Authenticate': 'Basic realm="Inbox", charset="UTF-8"' };
		return { status: 401, body: 'Reload, and give the user and password.', headers: challenge };
	}
	// A test URL takes one request, and the page needs many.
	if (ctx.getMode() === 'manual') {
		const body =
			'The editor now has a sample reply. For the inbox itself, publish the workflow and open the Production URL.';
		return { status: 200, body, item: SAMPLE };
	}
	const token = login.token();
	const title = ctx.getNode().name;
	const setup = {
		token,
		draftKey: login.draftKey(),
		title,
		readOnly: Boolean(options.readOnly),
		canErase: !options.disableErase,
		maxTextChars: MAX_TEXT_CHARS,
	};
	// A proxy may put its own name for n8n into Host, and then the public address is the browser's.
	const hosts = [
		host,
		new URL(ctx.getInstanceBaseUrl()).host,
		ctx.getRequestObject().get('x-forwarded-host'),
	];
	const { html, policy } = await inboxDocument(setup, hosts);
	return { status: 200, type: 'html', body: html, headers: { 'Content-Security-Policy': policy } };
}

function log(ctx: IWebhookFunctions, message: string): void {
	ctx.logger.warn(`${ctx.getNode().name}: ${message}`);
}

/** The owner who has connected another package's memory needs to see that on the page. */
function wiringOfInbox(memory: unknown): WiredMemory {
	try {
		return wiringOf(memory);
	} catch (error) {
		throw error instanceof MemoryError ? new Refusal(500, error.message, error.fix) : error;
	}
}

async function action(
	ctx: IWebhookFunctions,
	login: Login,
	options: JsonObject,
): Promise<Response> {
	// The page sends JSON as plain text, which spares the browser a preflight for each request.
	const body: unknown = ctx.getRequestObject().body;
	if (typeof body === 'string' && body.length > MAX_BODY_CHARS)
		return json(413, { error: 'This request is too large. Shorten the text, and try again.' });
	const given = asObject(typeof body === 'string' && tryParse(body));
	if (!login.acceptsToken(given.token))
		return json(403, { error: 'This page is signed out. Reload it.' });
	// The input is empty, so that a request cannot influence the memory's table or namespace through an
	// expression.
	const memory = await ctx.getInputConnectionData('ai_memory', 0, { inputData: {} });
	const request = new InboxRequest(given, wiringOfInbox(memory), options, (message) =>
		log(ctx, message),
	);
	const result = await perform(request);
	const { warnings, item } = request;
	return { ...json(200, { result, warnings: [...warnings], token: login.token() }), item };
}

async function responseTo(ctx: IWebhookFunctions): Promise<Response> {
	const login = await Login.of(ctx);
	if (!login) {
		const body =
			'This inbox is closed. Its owner must give it a Basic Auth credential with a password.';
		return { status: 403, body };
	}
	const options = asObject(ctx.getNodeParameter('options', {}));
	return await (ctx.getRequestObject().method === 'GET' ? page : action)(ctx, login, options);
}

export async function serve(ctx: IWebhookFunctions): Promise<IWebhookResponseData> {
	// Errors become responses, because n8n would record a failed execution for anything that is thrown.
	const response = await responseTo(ctx).catch((error: unknown) => {
		const { message, description } = toNodeError(ctx.getNode(), error, {});
		const text = description ? `${message}. ${description}` : message;
		if (error instanceof InputError)
			return json(error instanceof Refusal ? error.status : 400, { error: text });
		// Any other error may name the database's host, user or tables.
		log(ctx, text);
		return json(500, { error: MEMORY_FAILED });
	});
	const { status, type = 'text', body, headers, item } = response;
	const out = ctx.getResponseObject();
	// n8n's CORS header lets every site read a webhook's response, and the page contains the token.
	if (type !== 'json') out.removeHeader('Access-Control-Allow-Origin');
	out
		.status(status)
		.type(type)
		.set({ ...SAFETY_HEADERS, ...headers })
		.end(body);
	return { noWebhookResponse: true, workflowData: item && [[{ json: { ...item } }]] };
}
