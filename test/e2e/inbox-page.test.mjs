// The staff's jobs and the page's guards, in a browser.
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';

import { beforeAll, expect, onTestFinished, test } from 'vitest';

import { scriptedReply } from '../../scripts/lib/model/script.mjs';
import { listen, LOOPBACK, ROOT } from '../../scripts/lib/processes.mjs';
import { launch, openEditor } from '../support/browser.mjs';
import { conversations, publishDesk } from '../support/desk.mjs';
import { basic, inboxClient, publishInbox } from '../support/inbox.mjs';
import { lines, useN8n } from '../support/n8n.mjs';
import { STAFF } from '../support/outside.mjs';

const n8n = useN8n();
const PHONE = { viewport: { width: 390, height: 780 }, colorScheme: 'dark', hasTouch: true };
const WITH_FACTS = { memory: { options: { facts: true, recall: true } } };
let browser;

beforeAll(async () => {
	browser = await launch();
	return () => browser.close();
});

/** A colleague's browser tab. Its test fails on any error in the page. */
async function openInbox(url, name, device = { viewport: { width: 1280, height: 760 } }) {
	const httpCredentials = { username: STAFF.user, password: STAFF.password };
	const context = await browser.newContext({ httpCredentials, locale: 'en-GB', ...device });
	const page = await context.newPage();
	const errors = [];
	page.setDefaultTimeout(40_000);
	page.on('pageerror', (error) => errors.push(error.message));
	page.on(
		'console',
		(message) => /Security Policy/.test(message.text()) && errors.push(message.text()),
	);
	onTestFinished(() => context.close().then(() => expect(errors).toEqual([])));
	await page.goto(url);
	if (name) await page.getByLabel('Your name').fill(name);
	const button = (label) => page.getByRole('button', { name: label, exact: true });
	return {
		page,
		button,
		press: (label) => button(label).click(),
		names: () => page.locator('.rows .name').allTextContents(),
		open: (title) => page.locator('.rows a', { hasText: title }).click(),
		sees: (text) => page.getByText(text).first().waitFor(),
		/** Each bubble, as "speaker: text". */
		said: () =>
			page.locator('.message').evaluateAll((all) =>
				all.map((it) => {
					const speaker = [...it.querySelectorAll('b, bdi')].map((part) => part.textContent);
					return `${speaker.join(' ')}: ${it.querySelector('.text').textContent}`;
				}),
			),
		screenshot: (title) => page.screenshot({ path: join(ROOT, 'test-results', `${title}.png`) }),
	};
}

/** So that the manual's picture reads like a shop's chat. */
const ANSWERS = {
	Thanks: 'You are welcome.',
	'Where is order 4711?': 'It left our warehouse on Monday, and should have reached you yesterday.',
	'Do you ship to Portugal?': 'Yes, in three to five days.',
	'هل المتجر مفتوح اليوم؟': 'نعم، حتى الساعة السادسة.',
};

test('two colleagues see who waits, answer, and hand back', async () => {
	n8n.model.reply = (request) => {
		const text = ANSWERS[request.messages.at(-1).text];
		return text ? { text } : scriptedReply(request);
	};
	const { url, write, outside } = await publishInbox(n8n, WITH_FACTS);
	const desk = await openInbox(url);
	await desk.sees('No conversations yet');
	const customer = { customer: 'c1', name: 'Corner Bakery' };
	// Facts are learned after five turns.
	for (const text of ['Hello', 'I live in Lyon', 'Good', 'Thanks'])
		await write('earlier', text, customer);
	for (const text of ['Where is order 4711?', 'It has not come. Can I talk to a person?'])
		await write('1', text, customer);
	await write('2', 'Do you ship to Portugal?', { name: 'Web visitor' });
	await write('3', 'هل المتجر مفتوح اليوم؟', { name: 'مقهى الميناء' });
	await expect
		.poll(desk.names)
		.toEqual(['Corner Bakery', 'مقهى الميناء', 'Web visitor', 'Corner Bakery']);
	expect(await desk.page.title()).toBe('(1) Memory Inbox');

	await desk.open('Waiting');
	await desk.page.getByLabel('Your reply').fill('Sorry about that. A new parcel leaves today.');
	await desk.press('Send');
	await desk.sees('Enter your name');
	await desk.page.keyboard.type('Support');
	outside.onSend = () => 500;
	await desk.press('Send');
	await desk.sees('The workflow failed, so this may not have arrived');
	await desk.sees('· may not have arrived');

	const phone = await openInbox(desk.page.url(), 'Billing', PHONE);
	await phone.press('Note');
	await phone.page.getByLabel('Your note').fill('The carrier has lost it.');
	outside.onSend = () => 200;
	await phone.page.keyboard.press('Control+Enter');
	await desk.sees('The carrier has lost it.');
	await desk.button('Send').dblclick();
	await expect
		.poll(async () => (await phone.said()).slice(-4))
		.toEqual([
			'Bot: A colleague will be with you.',
			expect.stringMatching(/^Note: .*Asked for a person/),
			'Note Billing: The carrier has lost it.',
			'Colleague Support: Sorry about that. A new parcel leaves today.',
		]);
	expect(outside.sent.filter(({ text }) => text.startsWith('Sorry'))).toEqual([
		{ to: '1', text: 'Sorry about that. A new parcel leaves today.' },
	]);
	await expect.poll(() => desk.page.title()).toBe('Memory Inbox');
	expect(await desk.page.locator('.tools pre').first().isVisible()).toBe(false);
	const [shown, stamp] = await desk.page
		.locator('.message time')
		.first()
		.evaluate((time) => [time.textContent, time.dateTime]);
	const inTokyo = { timeZone: 'Asia/Tokyo', timeStyle: 'short' };
	expect(shown).toContain(new Date(stamp).toLocaleTimeString('en-GB', inTokyo));

	await desk.page.getByLabel('Tags', { exact: true }).fill('delivery, regular');
	await desk.page.keyboard.press('Enter');
	await desk.page.getByLabel('Your reply').fill('Tomorrow before noon');
	await write('1', 'Thank you! When will it arrive?', customer);
	await desk.page
		.locator('.rows a', { hasText: /When will it arrive.*Waiting.*regular/ })
		.waitFor();
	await desk.page.locator('.message', { hasText: 'When will it arrive' }).waitFor();
	await desk.sees('Lives in Lyon');
	expect(await desk.page.getByLabel('Your reply').inputValue()).toBe('Tomorrow before noon');
	await desk.screenshot('inbox');
	await phone.screenshot('inbox-phone');
	expect(await phone.page.evaluate('document.documentElement.scrollWidth')).toBe(390);

	await phone.press('Take over');
	await desk.page.locator('.chat .badge', { hasText: 'Billing' }).waitFor();
	await phone.press('Hand back');
	await phone.page.locator('.chat .badge', { hasText: 'Bot' }).waitFor();
	await write('1', 'Bye', customer);
	expect(outside.sent.at(-1)).toEqual({ to: '1', text: 'Re: Bye' });
	expect(lines(n8n.asked().at(-1)).join('\n')).toContain('colleague "Support" told the customer');

	await phone.press('Details');
	await phone.press('Correct');
	await phone.page.getByLabel('The fact').fill('Lives in Lille');
	await phone.press('Save fact');
	await phone.screenshot('inbox-phone-details');
	await desk.sees('Lives in Lille');
	await desk.press('Export this person');
	const [download] = await Promise.all([desk.page.waitForEvent('download'), desk.press('Export')]);
	const exported = JSON.parse(readFileSync(await download.path(), 'utf8'));
	expect(exported.facts[0].text).toBe('Lives in Lille');
	expect(exported.conversations.length).toBe(2);
	await desk.press('Delete');
	await desk.page.getByRole('dialog').getByText('Delete', { exact: true }).click();
	await desk.sees('The bot has noted none');
	await desk.press('Erase this person');
	await desk.press('Erase');
	await expect.poll(desk.names).toEqual(['مقهى الميناء', 'Web visitor']);
	await phone.sees('This conversation is not there');
	await phone.page.getByLabel('Back to the list').click();
	await phone.screenshot('inbox-phone-list');
});

test('a long list and a long chat are paged, searched and read by keyboard, in peace', async () => {
	const { url, write, memory } = await publishInbox(n8n, { options: { readOnly: true } });
	const desk = await publishDesk(n8n, memory, [
		conversations('import', { operation: 'import' }),
		conversations('summary', { operation: 'setSummary', text: 'Counts lines' }),
	]);
	const said = (texts) => texts.map((text) => ({ role: 'user', text }));
	const long = Array.from({ length: 120 }, (_, n) => `line ${n}`);
	await desk.run(
		'import',
		{ body: { chat: 'long' }, messages: said(long) },
		...Array.from({ length: 35 }, (_, n) => ({ body: { chat: `k${n}` }, messages: said(['hi']) })),
	);
	await desk.run('summary', { body: { chat: 'long' } });
	const { page, names, press, said: shown, sees } = await openInbox(url);
	await expect.poll(async () => (await names()).length).toBe(30);
	await press('Show more');
	await expect.poll(async () => (await names()).at(-1)).toBe('long');
	await page.getByLabel('Search names and messages').fill('LINE 7');
	await page.keyboard.press('Enter');
	await expect.poll(names).toEqual(['long']);
	while (!(await page.evaluate("document.activeElement.matches('.rows a')")))
		await page.keyboard.press('Tab');
	await page.keyboard.press('Enter');

	await sees('Counts lines');
	const top = (text) => page.locator('.message').getByText(text, { exact: true }).boundingBox();
	await page.getByRole('button', { name: 'Show older messages' }).focus();
	const before = await top('line 70');
	await page.keyboard.press('Enter');
	await expect.poll(async () => (await shown())[0]).toBe('Customer: line 20');
	await write('long', 'Anything new?');
	await sees('Re: Anything new?');
	expect(Math.abs((await top('line 70')).y - before.y)).toBeLessThan(2);
	expect(await page.locator('textarea, .chat header button:visible').count()).toBe(0);

	await page.route(url, (route) => route.abort());
	await sees('n8n does not answer');
	await page.unroute(url);
	await page.getByRole('alert').first().waitFor({ state: 'hidden' });
});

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
	await client.ask('note', { key, text: markup('note'), author: markup('author') });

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

test('the node shows its URL in the editor, and its Test URL gives a sample reply', async () => {
	const { id, url, outside } = await publishInbox(n8n);
	const editor = await openEditor(n8n.api, { id });
	onTestFinished(() => editor.close());
	await editor.openNode('Memory Inbox');
	await editor.page.getByText('Webhook URLs', { exact: true }).click();
	await editor.page.getByText('Production URL', { exact: true }).click();
	await editor.page.getByText(url).waitFor();
	await editor.screenshot('inbox-node');
	await editor.byId('node-execute-button').click();
	const sample = () => fetch(url.replace('/webhook/', '/webhook-test/'), { headers: basic(STAFF) });
	await expect.poll(async () => await (await sample()).text()).toContain('a sample reply');
	await editor.byId('output-panel').getByText('A sample reply').waitFor();
	expect(outside.sent).toEqual([]);
});
