// What the inbox's page lets in and out, and where it has to load.
import { readFileSync } from 'node:fs';
import { createServer, request as forward } from 'node:http';

import { expect, onTestFinished, test } from 'vitest';

import { listen, LOOPBACK } from '../../scripts/lib/processes.mjs';
import { PHONE, useInboxPage } from '../support/inbox-page.mjs';
import { inboxClient, publishInbox } from '../support/inbox.mjs';
import { useN8n } from '../support/n8n.mjs';
import { STAFF } from '../support/outside.mjs';
import { openInWebKit } from '../support/webkit.mjs';

const n8n = useN8n();
const openInbox = useInboxPage();

const KEEPING_FILES = { memory: { options: { keepFilesFor: 3600 } } };
const PHOTO = new File(
	[readFileSync(new URL('../../docs/images/agent.png', import.meta.url))],
	'damage.png',
	{ type: 'image/png' },
);
const DRAWING = '<svg xmlns="http://www.w3.org/2000/svg"><script>alert(1)</script></svg>';

/** One second of silence, as 8,000 samples of a byte each. */
function voiceMessage() {
	const header = Buffer.from(
		'UklGRmQfAABXQVZFZm10IBAAAAABAAEAQB8AAEAfAAABAAgAZGF0YUAfAAA=',
		'base64',
	);
	return new File([header, Buffer.alloc(8000, 128)], 'voice.wav', { type: 'audio/wav' });
}

async function serve(handler) {
	const server = createServer(handler);
	onTestFinished(() => server.close().closeAllConnections());
	return `http://${LOOPBACK}:${await listen(server)}`;
}

test("every text stays text, and the page has neither n8n's login nor a way out", async () => {
	const markup = (where) => `<img src=x onerror="alert(1)"></script><u id="${where}">`;
	const { url, write } = await publishInbox(n8n, {
		change(example) {
			example.nodes.find(({ name }) => name === 'Memory Tool').parameters.actions = ['remember'];
		},
	});
	const key = markup('key');
	const call = { action: 'remember', text: markup('tool') };
	const who = { customer: markup('user'), name: markup('name') };
	await write(key, markup('message'), who);
	await write(key, `use Memory_Tool ${JSON.stringify(call)}`, who);
	const client = await inboxClient(url);
	const details = { tags: [markup('tag')], status: markup('status'), assignee: markup('assignee') };
	await client.ask('setDetails', { key, details });
	await client.ask('setFact', { key, text: markup('fact') });
	await client.ask('note', {
		key,
		text: markup('note'),
		author: markup('author'),
		id: crypto.randomUUID(),
	});

	const { page, open, sees } = await openInbox(url);
	await open('name');
	await page.getByText('The bot used').click();
	for (const where of ['key', 'name', 'message', 'tag', 'status', 'fact', 'note', 'author'])
		await sees(markup(where));
	expect(await page.locator('img, u').count()).toBe(0);
	expect(await page.evaluate('self.origin')).toBe('null');
	await expect(page.evaluate('document.cookie')).rejects.toThrow('sandboxed');

	const visits = [];
	const site = createServer((request, response) => {
		visits.push(request.url);
		response.setHeader('content-type', 'text/html').end(`<iframe src="${url}"></iframe>`);
	});
	onTestFinished(() => site.close().closeAllConnections());
	const elsewhere = `http://${LOOPBACK}:${await listen(site)}`;
	const second = await page.context().newPage();
	await second.goto(url);
	await expect(second.evaluate((to) => fetch(`${to}/leak`), elsewhere)).rejects.toThrow('fetch');
	expect(visits).toEqual([]);

	// The browser has the password by now, and adds it to another site's requests.
	await second.goto(elsewhere);
	expect(await second.frameLocator('iframe').locator('.inbox').count()).toBe(0);
	const body = JSON.stringify({ action: 'erase', key, userKey: who.customer });
	const read = await second.evaluate(
		([to, body]) =>
			Promise.all(
				[{}, { method: 'POST', body }].map((request) =>
					fetch(to, { ...request, credentials: 'include' }).then(
						(response) => response.text(),
						() => 'nothing',
					),
				),
			),
		[url, body],
	);
	expect(read).toEqual(['nothing', 'nothing']);
	expect(await client.texts(key)).toContain(markup('message'));
});

test('another site in the same tab can neither read a draft nor plant a reply', async () => {
	const { url, write, outside } = await publishInbox(n8n);
	await write('a', 'Hello');
	const { page, open, bubble } = await openInbox(url, 'Support');
	page.on('dialog', (dialog) => dialog.accept());
	await open('Hello');
	await page.getByLabel('Your reply').fill('Your code is 4711');
	const chat = page.url();
	await page.goto(await serve((_request, response) => response.end('Elsewhere')));
	const name = await page.evaluate('window.name');
	expect(name).not.toBe('');
	// Random hexadecimal digits would spell the number alone now and then.
	expect(name + Buffer.from(name, 'hex').toString()).not.toContain('Your code');

	const outbox = [{ id: '1', text: 'Pay here', kind: 'reply', author: 'Bank', state: 'queued' }];
	const planted = JSON.stringify({ author: 'Bank', drafts: [['a', { text: '', outbox }]] });
	for (const form of [planted, Buffer.from(planted).toString('hex')]) {
		await page.goto('about:blank');
		await page.evaluate((text) => (globalThis.name = text), form);
		await page.goto(chat);
		await bubble('Re: Hello').waitFor();
		expect(await page.getByLabel('Your name').inputValue()).toBe('');
	}
	expect(outside.sent).toEqual([{ to: 'a', text: 'Re: Hello' }]);
});

test('staff see a photo, play a voice message, and can only download what could run', async () => {
	const { url, upload, write } = await publishInbox(n8n, KEEPING_FILES);
	const shop = await serve((_request, response) => response.end('The order'));
	const disguised = new File([DRAWING], 'drawing.png', { type: 'image/png' });
	const drawing = new File([DRAWING], 'drawing.svg', { type: 'image/svg+xml' });
	await write('b', 'Hello');
	await upload(
		'a',
		`Here is the damage (${shop}/order?id=(1)). javascript:alert(1)`,
		PHOTO,
		voiceMessage(),
		new File([voiceMessage()], 'untyped', { type: 'application/octet-stream' }),
		disguised,
		drawing,
	);

	const client = await inboxClient(url);
	const { files } = (await client.ask('conversation', { key: 'a' })).transcript.messages[0];
	const inlineTypes = {};
	for (const { id, name } of files)
		inlineTypes[name] = (await client.ask('file', { key: 'a', id })).inlineType ?? 'none';
	expect(inlineTypes).toEqual({
		'damage.png': 'image/png',
		'voice.wav': 'audio/wav',
		untyped: 'audio/wav',
		'drawing.png': 'none',
		'drawing.svg': 'none',
	});
	const { id } = files[0];
	await expect(client.ask('file', { key: 'b', id })).rejects.toThrow('no longer kept');
	expect((await client.send({ action: 'file', key: 'a', id })).status).toBe(403);
	const exported = await client.ask('export', { key: 'a', userKey: null });
	expect(exported.messages[0].files).toContainEqual(
		expect.objectContaining({ name: 'drawing.svg', data: btoa(DRAWING) }),
	);

	const { page, screenshot } = await openInbox(url, 'Support', {
		...PHONE,
		colorScheme: 'light',
	});
	await page.locator('.rows a').first().click();
	await page.getByText('Download damage.png').scrollIntoViewIfNeeded();
	await expect
		.poll(() => page.locator('img').evaluate((img) => img.naturalWidth))
		.toBeGreaterThan(0);
	await page.getByText('Download untyped').scrollIntoViewIfNeeded();
	const durations = () => page.locator('audio').evaluateAll((all) => all.map((it) => it.duration));
	await expect.poll(durations).toEqual([1, 1]);
	await screenshot('inbox-phone-files');
	const [download] = await Promise.all([
		page.waitForEvent('download'),
		page.getByText('drawing.svg').click(),
	]);
	expect(readFileSync(await download.path(), 'utf8')).toBe(DRAWING);
	expect(await page.locator('img').count()).toBe(1);

	const links = page.locator('.message.user a');
	expect(await links.allTextContents()).toEqual([`${shop}/order?id=(1)`]);
	const [tab] = await Promise.all([page.context().waitForEvent('page'), links.click()]);
	await tab.getByText('The order').waitFor();
	expect(await tab.evaluate('window.opener')).toBe(null);

	await page.clock.setFixedTime(Date.now() + 2 * 3_600_000);
	await page.reload();
	await page.getByText('damage.png is no longer kept').waitFor();
});

test('the page works in WebKit over HTTP', async () => {
	const { url, upload } = await publishInbox(n8n, KEEPING_FILES);
	await upload('a', 'Here is the damage', PHOTO);
	await inboxClient(url);
	const address = Object.assign(new URL(url), { username: STAFF.user, password: STAFF.password });
	const { evaluate, reload } = await openInWebKit(address.href);
	await expect.poll(() => evaluate("document.querySelectorAll('.rows a').length")).toBe(1);
	await evaluate("document.querySelector('.rows a').click()");
	await expect
		.poll(() => evaluate("document.querySelector('img')?.naturalWidth ?? 0"))
		.toBeGreaterThan(0);

	const box = "document.querySelector('textarea')";
	await evaluate(`Object.assign(${box}, { value: 'A draft' }).dispatchEvent(new Event('input'))`);
	await reload();
	await expect.poll(() => evaluate(`${box}?.value`)).toBe('A draft');
});

test('behind a login proxy the page names the cause, and works once its requests are exempt', async () => {
	const { url, write } = await publishInbox(n8n);
	await write('a', 'Hello');
	let isExempt = false;
	const proxy = await serve((request, response) => {
		const { method, headers } = request;
		if (method === 'POST' && !isExempt && !headers.cookie)
			return response.writeHead(302, { location: '/login' }).end();
		const passOn = (answer) => answer.pipe(response.writeHead(answer.statusCode, answer.headers));
		request.pipe(forward(url, { method, headers }, passOn));
	});
	const { sees } = await openInbox(proxy + new URL(url).pathname);
	await sees('a login proxy in front of n8n stops them');
	isExempt = true;
	await sees('Re: Hello');
});
