import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';

import { onTestFinished } from 'vitest';

import { loadExample } from '../../scripts/lib/examples.mjs';
import { listen, LOOPBACK } from '../../scripts/lib/processes.mjs';
import { PHOTO } from './channels.mjs';

const KEY = { name: 'X-Key', value: 'secret' };
export const STAFF = { user: 'staff', password: 'pass wörd:1' };
export const WITH_KEY = { headers: { [KEY.name]: KEY.value } };

/**
 * An example whose requests go to a stand-in for the provider and for what alerts the team. That keeps what each
 * is sent, and the provider answers with the status that `onSend` gives. It also has a photo to download.
 */
export async function exampleWithOutside(n8n, name) {
	const outside = { sent: [], forwarded: [], onSend: () => 200 };
	const server = createServer(async (request, response) => {
		if (request.url === '/photo')
			return void response.writeHead(200, { 'content-type': 'image/png' }).end(PHOTO);
		const body = await json(request);
		if (request.url === '/media') {
			const status = body.id === 'expired' ? 404 : 200;
			response.writeHead(status, { 'content-type': 'application/json' });
			return void response.end(JSON.stringify({ id: body.id, url: `${url}/photo` }));
		}
		const isSent = request.url === '/messages';
		const status = isSent ? await outside.onSend(body) : 200;
		if (status === 200) outside[isSent ? 'sent' : 'forwarded'].push(body);
		response.writeHead(status, { 'content-type': 'application/json' }).end('{}');
	});
	onTestFinished(() => server.close().closeAllConnections());
	const url = `http://${LOOPBACK}:${await listen(server)}`;
	const header = await n8n.api.credential('httpHeaderAuth', KEY);
	const login = await n8n.api.credential('httpBasicAuth', STAFF);
	const example = loadExample(name, { ...n8n.credentials, ...header, ...login });
	for (const { parameters } of example.nodes)
		if (URL.canParse(parameters.url)) parameters.url = url + new URL(parameters.url).pathname;
	return { example, outside: Object.assign(outside, { url }) };
}
