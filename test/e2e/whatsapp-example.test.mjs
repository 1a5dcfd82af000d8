import { expect, test } from 'vitest';

import { scriptedReply } from '../../scripts/lib/model/script.mjs';
import { unique } from '../support/backends.mjs';
import { lines, useN8n } from '../support/n8n.mjs';
import { exampleWithOutside, WITH_KEY } from '../support/outside.mjs';

const n8n = useN8n();
const PHONE = '15550100';

const message = (n, body, more) => ({
	id: `m${n}`,
	from: PHONE,
	timestamp: String(1772629199 + n),
	text: { body },
	...more,
});
const own = (n, body) => message(n, body, { from: '15550000', from_me: true, to: PHONE });

/** Each test has its own paths and namespace. All but the first do without the quiet period. */
async function publish(gate = { quietPeriod: 0 }) {
	const { example, outside } = await exampleWithOutside(n8n, 'whatsapp-style-gate');
	const parametersOf = (title) => example.nodes.find(({ name }) => name === title).parameters;
	const run = unique();
	for (const node of example.nodes.filter(({ webhookId }) => webhookId)) {
		node.parameters.path += run;
		node.webhookId += run;
	}
	parametersOf('Postgres Memory').options.namespace += run;
	Object.assign(parametersOf('Message Gate'), gate);
	const id = await n8n.api.publish(example);
	const post = async (path, body, options = WITH_KEY) =>
		(await n8n.api.webhook(`whatsapp-style-${path}${run}`, body, options)).status;
	const statuses = async () => (await n8n.api.executions(id)).map(({ status }) => status);
	let delivered = 0;
	async function ended(count) {
		const isOver = (status) => !['new', 'running'].includes(status);
		await expect.poll(async () => (await statuses()).filter(isOver).length).toBe(count);
	}
	return {
		outside,
		post,
		statuses,
		note: parametersOf('About').content,
		texts: () => outside.sent.map(({ text }) => text),
		operator: (text) => (delivered++, post('operator', { to: PHONE, author: 'Sam', text })),
		deliver: (...messages) => (delivered++, post('bot', { messages })),
		/** Waits until all but `running` of the executions so far have ended. */
		settled: (running = 0) => ended(delivered - running),
	};
}

const history = () => lines(n8n.asked().at(-1)).join('\n');
const timesIn = (text, part) => text.split(part).length - 1;

test('bursts, redeliveries, status events, a photo, a customer without a number and an operator', async () => {
	const { outside, post, deliver, note, statuses, texts } = await publish({});
	const sample = JSON.parse(/-d '(.*)'/.exec(note)[1]);
	expect(await post('operator', {}, {})).toBe(403);
	const photo = {
		from: undefined,
		from_user_id: 'US.77',
		text: undefined,
		type: 'image',
		image: {},
	};

	await Promise.all([
		deliver(message(3, 'is late'), message(1, '', photo)),
		post('bot', sample),
		post('bot', { statuses: [{ id: 'm0', status: 'read' }] }),
		deliver(message(2, 'my order')),
		post('bot', sample),
	]);
	await expect.poll(texts).toHaveLength(2);
	expect(outside.sent.toSorted((a, b) => a.to.localeCompare(b.to))).toEqual([
		{ to: PHONE, text: 'Re: My name is Alice\nmy order\nis late' },
		{ to: 'US.77', text: 'Re: [image]' },
	]);

	await post('operator', JSON.parse(/posts `(.*?)`/.exec(note)[1]));
	await deliver(message(4, 'It is order 5'));
	await expect.poll(() => outside.forwarded).toEqual([{ from: PHONE, text: 'It is order 5' }]);
	await post('operator', { to: PHONE, text: '/bot' });
	await deliver(message(5, 'thanks'));
	await expect.poll(texts).toHaveLength(4);
	expect(texts().slice(2)).toEqual(['I will sort this out', 'Re: thanks']);
	expect(history()).toMatch(
		/is late.*colleague "Sam".*I will sort this out.*user: It is order 5.*user: thanks$/s,
	);
	expect(await statuses()).not.toContain('error');
});

test("an answer is held back for a colleague, and the delivery's other customer gets theirs", async () => {
	const { outside, operator, deliver, settled } = await publish();
	n8n.model.reply = async (request) => {
		if (request.messages.at(-1).text === 'Refund?') await operator('Approved');
		return scriptedReply(request);
	};
	await deliver(message(1, 'Refund?'), message(2, 'hello', { from: '15550199' }));
	await expect.poll(() => outside.sent).toHaveLength(2);
	await settled();
	expect(outside.sent).toEqual([
		{ to: PHONE, text: 'Approved' },
		{ to: '15550199', text: 'Re: hello' },
	]);
	await operator('/bot');
	await deliver(message(3, 'thanks'));
	await settled();
	expect(history()).toMatch(/^user: Refund\?.*Approved.*user: thanks$/s);
	expect(history()).not.toContain('Re: Refund');
});

test("echoes are skipped, also one that comes first, and the owner's own message takes over", async () => {
	const { outside, operator, deliver, settled, texts } = await publish();
	await deliver(message(1, 'Where is my order?'));
	await settled();
	await deliver(own(2, 'Re: Where is my order?'));
	await settled();
	await deliver(message(3, 'Hello?'));
	await settled();
	expect(texts()).toEqual(['Re: Where is my order?', 'Re: Hello?']);

	await deliver(own(4, 'Let me look into it'));
	await settled();
	await deliver(message(5, 'Thank you'));
	await settled();
	expect(outside.forwarded).toEqual([{ from: PHONE, text: 'Thank you' }]);

	outside.onSend = () => 502;
	expect(await operator('This never arrives')).toBe(500);
	outside.onSend = async ({ text }) => {
		await deliver(own(6, text));
		await settled(1);
		return 200;
	};
	expect(await operator('It ships today')).toBe(200);
	outside.onSend = () => 200;
	await deliver(message(7, 'Good'));
	await settled();
	expect(outside.forwarded.at(-1).text).toBe('Good');

	await operator('/bot');
	await deliver(message(8, 'Bye'));
	await settled();
	const parts = ['Re: Where is', 'Let me look', 'never arrives', 'It ships today', '"Sam"'];
	expect(parts.map((part) => timesIn(history(), part))).toEqual([1, 1, 0, 1, 1]);
});

test('"/bot" on the phone hands the chat back', async () => {
	const { deliver, settled, texts } = await publish();
	for (const each of [own(1, 'Let me look into it'), own(2, '/bot'), message(3, 'Hello?')]) {
		await deliver(each);
		await settled();
	}
	expect(texts()).toEqual(['Re: Hello?']);
});

test("one customer's failure leaves the others of a delivery answered", async () => {
	const { outside, deliver, settled } = await publish();
	n8n.model.reply = (request) => {
		if (request.messages.at(-1).text === 'breaks') throw new Error('The model is down');
		return scriptedReply(request);
	};
	outside.onSend = ({ to }) => (to === '2' ? 502 : 200);
	const texts = { 1: 'breaks', 2: 'is not sent', 3: 'hello' };
	await deliver(...Object.entries(texts).map(([from, text]) => message(+from, text, { from })));
	await settled();
	expect(outside.sent).toEqual([{ to: '3', text: 'Re: hello' }]);
	expect(outside.forwarded).toEqual([
		{ from: '1', text: 'The bot could not answer this customer.' },
	]);
});
