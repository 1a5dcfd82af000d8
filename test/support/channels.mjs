// What Telegram, WhatsApp and Slack send to n8n, and a stand-in for Telegram's Bot API.
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';

import { expect } from 'vitest';

import { listen, LOOPBACK } from '../../scripts/lib/processes.mjs';

const START = 1_772_629_200;

export const PHOTO = Buffer.from(
	'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==',
	'base64',
);

/** The nth message of a Telegram user in their private chat. */
export const telegramMessage = (user, n, fields) => ({
	message_id: n,
	date: START + n,
	from: { id: user, is_bot: false, first_name: 'Ann', last_name: 'Lee' },
	chat: { id: user, type: 'private' },
	...fields,
});

export const whatsAppMessage = (user, n, fields) => ({
	id: `wamid.${user}.${n}`,
	from: `1555${user}`,
	from_user_id: `US.${user}`,
	timestamp: String(START + n),
	type: 'text',
	...fields,
});

/** An item of WhatsApp Trigger. */
export const whatsAppChange = ({ messages, statuses }) => ({
	messaging_product: 'whatsapp',
	metadata: { display_phone_number: '15550000', phone_number_id: '900' },
	contacts: messages?.map(({ from, from_user_id }) => ({
		profile: { name: `Name of ${from_user_id}` },
		wa_id: from,
		user_id: from_user_id,
	})),
	messages,
	statuses,
	field: 'messages',
});

export const slackMessage = (user, n, fields) => ({
	type: 'message',
	channel: `D${user}`,
	channel_type: 'im',
	user: `U${user}`,
	ts: `${START + n}.000100`,
	...fields,
});

/** Telegram refuses Markdown with a lone `*` or `_`, and HTML with a `<` that starts no tag that it knows. */
function isUnparsable({ text, parse_mode }) {
	if (parse_mode === 'HTML') return /<(?!\/?(?:b|i|u|s|em|a|code|pre)\b)/.test(text);
	return ['*', '_'].some((mark) => text.split(mark).length % 2 === 0);
}

const asShown = (html) =>
	html.replaceAll('&lt;', '<').replaceAll('&gt;', '>').replaceAll('&amp;', '&');

/** `sent` holds each message as its reader sees it. */
export async function startTelegram(api) {
	let hook;
	let updates = 0;
	const sent = [];
	const server = createServer(async (request, response) => {
		if (request.url.startsWith('/file/')) return void response.end(PHOTO);
		const body = await json(request).catch(() => ({}));
		const method = request.url.split('/').at(-1);
		response.setHeader('content-type', 'application/json');
		if (method === 'setWebhook') hook = body;
		if (method === 'sendMessage') {
			if (isUnparsable(body)) return void response.writeHead(400).end('{"ok":false}');
			sent.push({
				to: String(body.chat_id),
				text: asShown(body.text),
				topic: body.message_thread_id,
			});
		}
		const result = { url: hook?.url ?? '', file_path: 'photos/file_0.png' };
		response.end(JSON.stringify({ ok: true, result }));
	});
	const baseUrl = `http://${LOOPBACK}:${await listen(server)}`;
	async function deliver(update) {
		await expect.poll(() => hook).toBeDefined();
		const headers = { 'x-telegram-bot-api-secret-token': hook.secret_token };
		const path = hook.url.split('/webhook/')[1];
		await api.webhook(path, { update_id: ++updates, ...update }, { headers });
	}
	return {
		sent,
		deliver,
		credential: await api.credential('telegramApi', { accessToken: 'none', baseUrl }),
		stop: () => server.close().closeAllConnections(),
		/** Gives the bot's reply. */
		async say(user, text) {
			await deliver({ message: telegramMessage(user, updates, { text }) });
			await expect.poll(() => sent).toHaveLength(1);
			const reply = sent.pop();
			expect(reply.to).toBe(String(user));
			return reply.text;
		},
	};
}
