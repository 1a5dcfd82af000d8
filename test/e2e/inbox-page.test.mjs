// The staff's jobs, in a browser.
import { readFileSync } from 'node:fs';

import { expect, onTestFinished, test } from 'vitest';

import { scriptedReply } from '../../scripts/lib/model/script.mjs';
import { openEditor } from '../support/browser.mjs';
import { conversations, publishDesk } from '../support/desk.mjs';
import { DESK, PHONE, useInboxPage } from '../support/inbox-page.mjs';
import { basic, publishInbox } from '../support/inbox.mjs';
import { lines, useN8n } from '../support/n8n.mjs';
import { STAFF } from '../support/outside.mjs';

const n8n = useN8n();
const openInbox = useInboxPage();
const WITH_FACTS = { memory: { options: { facts: true, recall: true } } };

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
	const desk = await openInbox(url, '', { ...DESK, timezoneId: 'America/Lima' });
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

	expect(await desk.row('Waiting').textContent()).toContain('Can I talk to a person?');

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
	await desk.press('Send again');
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
	const inLima = { timeZone: 'America/Lima', timeStyle: 'short' };
	expect(shown).toContain(new Date(stamp).toLocaleTimeString('en-GB', inLima));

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
	await desk.page.locator('.chat .badge.waiting').waitFor();
	await desk.button('Waiting 1').waitFor();
	await desk.screenshot('inbox');
	await phone.screenshot('inbox-phone');
	expect(await phone.page.evaluate('document.documentElement.scrollWidth')).toBe(390);

	await phone.press('Take over');
	await desk.page.locator('.chat .badge', { hasText: 'Billing' }).waitFor();
	await phone.press('Hand back');
	await phone.sees('This customer still waits for an answer');
	await phone.press('Hand back anyway');
	await phone.page.locator('.chat .badge', { hasText: 'Bot' }).waitFor();
	await expect.poll(() => desk.page.getByLabel('Assignee', { exact: true }).inputValue()).toBe('');
	await write('1', 'Bye', customer);
	expect(outside.sent.at(-1)).toEqual({ to: '1', text: 'Re: Bye' });
	expect(lines(n8n.asked().at(-1)).join('\n')).toContain('colleague "Support" told the customer');

	await phone.press('Details');
	await phone.press('Correct');
	await phone.page.getByLabel('The fact').fill('Lives in Lille');
	await phone.press('Save fact');
	await phone.screenshot('inbox-phone-details');
	await desk.sees('Lives in Lille');
	async function exported(choose) {
		await desk.press('Export this person');
		await choose?.();
		const [download] = await Promise.all([
			desk.page.waitForEvent('download'),
			desk.press('Export'),
		]);
		expect(download.suggestedFilename()).toBe('Corner Bakery.json');
		return readFileSync(await download.path(), 'utf8');
	}
	const plain = await exported();
	expect(JSON.parse(plain).facts[0].text).toBe('Lives in Lille');
	expect(JSON.parse(plain).conversations).toHaveLength(2);
	expect(plain).toContain('A new parcel leaves today');
	expect(plain).not.toMatch(/carrier|regular|Asked for a person/);
	const whole = await exported(() => desk.page.getByLabel('Include notes').check());
	expect(whole).toContain('The carrier has lost it.');
	expect(whole).toContain('regular');
	await desk.press('Delete');
	await desk.page.getByRole('dialog').getByText('Delete', { exact: true }).click();
	await desk.page.locator('.facts li').waitFor({ state: 'detached' });
	await desk.press('Add a fact');
	await desk.page.getByLabel('The fact').fill('Prefers mornings');
	await desk.press('Save fact');
	await phone.sees('Prefers mornings');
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
		conversations('delete', { operation: 'delete' }),
		conversations('summary', { operation: 'setSummary', text: 'Counts lines' }),
	]);
	const said = (texts) => texts.map((text) => ({ role: 'user', text }));
	const long = Array.from({ length: 200 }, (_, n) => `line ${n}`).with(150, 'Mi cumpleaños');
	await desk.run(
		'import',
		{
			body: { chat: 'long' },
			messages: said(long).map((message, n) => ({
				...message,
				at: `2024-03-0${n < 150 ? 4 : 5}T12:00:00Z`,
			})),
		},
		...Array.from({ length: 35 }, (_, n) => ({ body: { chat: `k${n}` }, messages: said(['hi']) })),
	);
	await desk.run('summary', { body: { chat: 'long' } });
	const { page, names, press, said: shown, sees, row, bubble, screenshot } = await openInbox(url);
	await expect.poll(async () => (await names()).length).toBe(30);
	await press('Show more');
	await expect.poll(async () => (await names()).at(-1)).toBe('long');
	await desk.run('delete', { body: { chat: 'k0' } });
	await write('new', 'Hello');
	await row('new').waitFor();
	await expect.poll(names).not.toContain('k0');
	expect(await names()).toHaveLength(36);
	await page.getByLabel('Search names and messages').fill('hi');
	await page.keyboard.press('Enter');
	await press('Look further');
	await expect.poll(names).toHaveLength(34);
	await write('late', 'hi');
	await expect.poll(names).toHaveLength(35);
	await page.getByLabel('Search names and messages').fill('CUMPLEANOS mi');
	await page.keyboard.press('Enter');
	await expect.poll(names).toEqual(['long']);
	while (!(await page.evaluate("document.activeElement.matches('.rows a')")))
		await page.keyboard.press('Tab');
	await page.keyboard.press('Enter');

	await sees('Counts lines');
	const top = async (text) =>
		(await page.locator('.message').getByText(text, { exact: true }).boundingBox()).y;
	expect(await page.locator('.hit .text').textContent()).toBe('Mi cumpleaños');
	expect(await top('Mi cumpleaños')).toBeGreaterThan(200);
	expect(await top('Mi cumpleaños')).toBeLessThan(600);
	expect(await page.locator('.day').allTextContents()).toEqual([
		expect.stringContaining('4 March 2024'),
		expect.stringContaining('5 March 2024'),
	]);
	await screenshot('inbox-search');
	await page.getByRole('button', { name: 'Show older messages' }).focus();
	const before = await top('line 100');
	await page.keyboard.press('Enter');
	await expect.poll(async () => (await shown())[0]).toBe('Customer: line 50');
	await write('long', 'Anything new?');
	await bubble('Re: Anything new?').waitFor();
	expect(Math.abs((await top('line 100')) - before)).toBeLessThan(2);
	await press('New message ↓');
	expect(await top('Re: Anything new?')).toBeLessThan(DESK.viewport.height);

	await write('another', 'Es mi cumpleaños');
	await expect.poll(names).toEqual(['another', 'long']);
	await desk.run('delete', { body: { chat: 'another' } });
	await expect.poll(names).toEqual(['long']);
	expect(await page.locator('textarea, .chat header button:visible').count()).toBe(0);

	await page.route(url, (route) => route.abort());
	await sees('n8n does not answer');
	await page.unroute(url);
	await page.getByRole('alert').first().waitFor({ state: 'hidden' });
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
