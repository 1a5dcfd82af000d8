import { describe, expect, test } from 'vitest';

import { slack } from '../../dist/nodes/shared/channels/slack.js';
import { telegram } from '../../dist/nodes/shared/channels/telegram.js';
import { whatsApp } from '../../dist/nodes/shared/channels/whatsapp.js';
import { readSettings } from '../../dist/nodes/shared/memory/settings.js';
import {
	slackMessage,
	telegramMessage,
	whatsAppChange,
	whatsAppMessage,
} from '../support/channels.mjs';
import { memoryContext } from '../support/host.mjs';

const GROUP = { chat: { id: -100, type: 'supergroup' } };
const update = (fields) => ({ update_id: 5, message: telegramMessage(77, 1, fields) });
const change = (fields) => whatsAppChange({ messages: [whatsAppMessage(77, 1, fields)] });

function settingsBehind(source, item, parameters = {}) {
	const ctx = memoryContext({ source, items: [item], parameters: { options: {}, ...parameters } });
	return readSettings(ctx, 0, { store: 'inProcess', strategy: 'window' });
}

function refusalBehind(...given) {
	try {
		return `accepted ${settingsBehind(...given).address.key}`;
	} catch (error) {
		return `${error.message}. ${error.fix}`;
	}
}

describe('the default Session ID', () => {
	test.each([
		['telegramTrigger', update(), '77_77', '77', 'Ann Lee'],
		['telegramTrigger', update(GROUP), '-100_77'],
		['telegramTrigger', update({ ...GROUP, message_thread_id: 9 }), '-100_77'],
		[
			'telegramTrigger',
			update({ ...GROUP, message_thread_id: 9, is_topic_message: true }),
			'-100_77_9',
		],
		['telegramTrigger', update({ ...GROUP, sender_chat: { id: -200 } }), '-100_-200'],
		['telegramTrigger', { ...update(), sessionId: 'own' }, 'own'],
		['whatsAppTrigger', change(), '900_US.77', 'US.77', 'Name of US.77'],
		['whatsAppTrigger', change({ from: undefined }), '900_US.77', 'US.77', 'Name of US.77'],
		['whatsAppTrigger', change({ group_id: 'G1' }), '900_G1_US.77'],
		['slackTrigger', slackMessage(7, 1, { user_resolved: 'ann' }), 'D7_U7', 'U7', 'ann'],
		['slackTrigger', slackMessage(7, 1, { channel: 'C1', channel_type: 'channel' }), 'C1_U7'],
		['slackTrigger', slackMessage(7, 1, { channel: 'G1', channel_type: 'mpim' }), 'G1_U7'],
	])('behind %s, case %#', (source, item, key, user = undefined, name = undefined) => {
		const { address, userName } = settingsBehind(source, item);
		expect(address.key).toBe(key);
		expect(address.user).toBe(user);
		expect(userName).toBe(name);
	});

	test("does not take a Webhook's item for Telegram's", () => {
		expect(refusalBehind('webhook', update())).toMatch(/^"Source" started this run.*Define Below/);
	});

	test('leaves a defined key without a user', () => {
		const parameters = { sessionIdType: 'customKey', sessionKey: '={{ $json.message.chat.id }}' };
		expect(settingsBehind('telegramTrigger', update(), parameters).address).toEqual({
			key: '77',
			namespace: '',
			place: '',
		});
	});

	test.each([
		['=tg{{ $json.message.from.id }}', 'tg77'],
		['', undefined],
	])('gives way to the User Key %j', (userKey, user) => {
		expect(settingsBehind('telegramTrigger', update(), { options: { userKey } }).address.user).toBe(
			user,
		);
	});

	test.each([
		['slackTrigger', slackMessage(7, 1, { bot_id: 'B1' }), /not a person's message/],
		['telegramTrigger', { update_id: 1, poll: {} }, /not a person's message/],
		[
			'whatsAppTrigger',
			whatsAppChange({ statuses: [{ status: 'read', recipient_user_id: 'US.1' }] }),
			/not a person's message/,
		],
		[
			'whatsAppTrigger',
			whatsAppChange({ messages: [whatsAppMessage(1, 1), whatsAppMessage(2, 1)] }),
			/several people/,
		],
	])('gives an agent behind %s no memory in case %#', (source, item, cause) => {
		expect(refusalBehind(source, item)).toMatch(cause);
	});
});

describe('what a message says', () => {
	const keyboard = { inline_keyboard: [[{ text: 'Cancel my order', callback_data: 'c' }]] };
	const press = {
		id: 'q',
		from: { id: 77 },
		data: 'c',
		message: telegramMessage(77, 1, { from: { id: 1 }, reply_markup: keyboard }),
	};
	const edit = { ...slackMessage(7, 1, { text: 'new' }), edited: { ts: '1772629300.0' } };
	const changed = (message) => ({
		type: 'message',
		subtype: 'message_changed',
		channel: 'D7',
		ts: '9',
		message,
	});

	test('an edited Slack message that only gets a reply in its thread is nothing new', () => {
		const event = { ...changed({ ...edit, reply_count: 1 }), previous_message: edit };
		expect(slack.eventsIn(event)).toEqual([]);
	});

	test.each([
		[
			telegram,
			update({ photo: [{}], caption: 'This one' }),
			{ text: 'This one', attachment: 'photo' },
		],
		[
			telegram,
			update({ location: { latitude: 0, longitude: 9.5 } }),
			{ text: '0, 9.5', attachment: 'location' },
		],
		[
			telegram,
			{ edited_message: telegramMessage(77, 1, { text: 'new', edit_date: 1772629300 }) },
			{ id: '1', text: 'new', sentAt: '1772629300' },
		],
		[
			telegram,
			{ callback_query: press },
			{ id: 'q', text: 'Cancel my order', chat: { key: '77_77' } },
		],
		[
			whatsApp,
			change({
				type: 'interactive',
				interactive: { type: 'list_reply', list_reply: { id: 'c', title: 'Cancel' } },
			}),
			{ text: 'Cancel', attachment: undefined },
		],
		[
			whatsApp,
			change({ type: 'button', button: { payload: 'c', text: 'Cancel' } }),
			{ text: 'Cancel' },
		],
		[
			whatsApp,
			change({ type: 'image', image: { caption: 'This one' } }),
			{ text: 'This one', attachment: 'image' },
		],
		[
			whatsApp,
			change({ type: 'reaction', reaction: { emoji: '👍' } }),
			{ text: undefined, attachment: undefined },
		],
		[slack, slackMessage(7, 1, { text: 'a &lt; b &amp;lt;' }), { text: 'a < b &lt;' }],
		[slack, slackMessage(7, 1, { subtype: 'file_share', files: [{}] }), { attachment: 'file' }],
		[
			slack,
			changed(edit),
			{ id: edit.ts, text: 'new', sentAt: '1772629300.0', chat: { key: 'D7_U7' } },
		],
		[slack, changed({ ...edit, bot_id: 'B1' }), { kind: 'echo' }],
	])('in case %#', (channel, item, said) => {
		expect(channel.eventsIn(item)).toMatchObject([said]);
	});

	test.each([
		[telegram, { edited_message: telegramMessage(77, 1, { location: {} }) }],
		[slack, slackMessage(7, 1, { subtype: 'channel_join', text: 'has joined' })],
		[slack, changed(slackMessage(7, 1, { text: 'with a preview' }))],
	])('is nothing in case %#', (channel, item) => {
		expect(channel.eventsIn(item)).toEqual([]);
	});
});

describe('advice', () => {
	const defined = (sessionKey, options = {}) => ({
		sessionIdType: 'customKey',
		sessionKey,
		options,
	});
	const suggestedFor = (item) =>
		refusalBehind('webhook', item, defined('={{ $json.missing }}')).split('ID-like fields: ')[1];

	test.each([
		[
			update({ photo: [{ file_id: 'f' }], reply_to_message: telegramMessage(5, 1) }),
			'{{ $json.message.from.id }}, {{ $json.message.chat.id }}.',
		],
		[
			{ ...change(), contacts: [] },
			'{{ $json.messages[0].from }}, {{ $json.messages[0].from_user_id }}.',
		],
		[
			slackMessage(7, 1, { client_msg_id: 'm', channel_type: undefined }),
			'{{ $json.channel }}, {{ $json.user }}.',
		],
		[{ body: { id: 1, messageId: 2, customerId: 3 } }, '{{ $json.body.customerId }}.'],
	])('suggests no field of one message in case %#', (item, fields) => {
		expect(suggestedFor(item)).toBe(fields);
	});

	test('says that a messaging trigger needs no key', () => {
		expect(refusalBehind('telegramTrigger', update(), defined('={{ $json.missing }}'))).toContain(
			'set Session ID to "From the Trigger"',
		);
	});

	test.each([
		['={{ $json.update_id }}', 1],
		["=tg_{{ $('Source').first().json.message.message_id }}", 1],
		['={{ $json.ts }}', 1],
		['={{ $json.thread_ts ?? $json.ts }}', 0],
		['={{ $json.message.from.id }}', 0],
	])('on the key %s has %i warnings', (key, count) => {
		const { warnings } = settingsBehind('webhook', { ...update(), ts: '1.2' }, defined(key));
		expect(warnings).toEqual(Array(count).fill(expect.stringContaining('belongs to one message')));
	});

	test("on a web visitor's User Key names the login, and not the session", () => {
		const parameters = { options: { userKey: '={{ $json.userId }}' } };
		const { userWarning } = settingsBehind('webhook', { sessionId: 's' }, parameters).address;
		expect(userWarning).toContain("your site's login");
		expect(userWarning).not.toMatch(/sessionId|undefined|null|\bitem\b/);
	});
});
