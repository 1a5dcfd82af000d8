// A day's work in the inbox: nobody is missed, nothing typed is lost, and colleagues do not cross.
import { expect, inject, onTestFinished, test } from 'vitest';

import { ReplyRoute } from '#core/features/hand-off/route';
import { update } from '#core/storage/update';
import { openMemory } from '../../scripts/lib/memory.mjs';
import { startProxy } from '../../scripts/lib/proxy.mjs';
import { openPostgres } from '../../scripts/lib/stores.mjs';
import { DESK, PHONE, useInboxPage } from '../support/inbox-page.mjs';
import { inboxClient, publishInbox } from '../support/inbox.mjs';
import { useN8n } from '../support/n8n.mjs';

const n8n = useN8n();
const openInbox = useInboxPage();

const ASKS = 'Can I talk to a person?';

test('a reply whose channel hangs loses no keystroke and no customer, and is sent once', async () => {
	const { url, write, outside } = await publishInbox(n8n);
	await write('a', ASKS, { name: 'Acme' });
	const desk = await openInbox(url, 'Support');
	await desk.open('Acme');
	const colleague = await openInbox(desk.page.url(), 'Billing', { ...DESK, colorScheme: 'dark' });
	const channel = Promise.withResolvers();
	outside.onSend = () => channel.promise;
	await desk.reply('It goes out today');
	await desk.page.keyboard.type('And sorry');
	await colleague.sees(/A reply by Support .* is still being sent/);
	await write('a', 'Wait, wrong address!');

	await desk.page.clock.setSystemTime(Date.now() + 100_000);
	await desk.sees('This is taking long');
	const warned = desk.page.waitForEvent('dialog').then((dialog) => dialog.accept());
	await desk.page.reload();
	await warned;
	expect(await desk.page.getByLabel('Your reply').inputValue()).toBe('And sorry');
	await desk.outbox.getByText('It goes out today').waitFor();
	channel.resolve(200);
	await desk.bubble('It goes out today').waitFor();
	await expect.poll(() => desk.outbox.textContent()).toBe('');
	await expect.poll(() => colleague.outbox.textContent()).toBe('');
	expect((await (await inboxClient(url)).ask('waiting')).conversations).toMatchObject([
		{ question: 'Wait, wrong address!' },
	]);

	await colleague.reply('Which address?');
	await colleague.sees('Support has just answered this customer');
	await colleague.screenshot('inbox-dark');
	expect(outside.sent.slice(1)).toEqual([{ to: 'a', text: 'It goes out today' }]);
	await colleague.press('Send anyway');
	await desk.page.locator('.chat .badge', { hasText: 'Billing' }).waitFor();
	await desk.bubble('Which address?').waitFor();
	await write('a', 'Main Street');
	await desk.press('Send');
	await desk.sees('Billing has this conversation');
	await desk.press('Edit');
	expect(await desk.page.getByLabel('Your reply').inputValue()).toBe('And sorry');

	outside.onSend = () => 500;
	await colleague.reply('Noted');
	const failure = desk.outbox.locator('li', { hasText: 'this customer may be without an answer' });
	await failure.getByRole('button', { name: 'Dismiss' }).click();
	await colleague.page.locator('.chat .badge.failed').waitFor({ state: 'detached' });
});

test('a note whose answer was lost is stored once, and tags added at once are both kept', async () => {
	const { url, write } = await publishInbox(n8n);
	await write('a', 'Hello');
	const client = await inboxClient(url);
	const { page, open, press } = await openInbox(url, 'Support');
	await open('Hello');
	await page.getByLabel('Tags', { exact: true }).fill('late');
	await client.ask('setDetails', { key: 'a', details: { tags: 'vip' } });
	await press('Save details');
	await expect.poll(() => page.getByLabel('Tags', { exact: true }).inputValue()).toBe('vip, late');

	await page.route(url, async (route) => {
		if (route.request().postDataJSON().action !== 'note') return await route.continue();
		await route.fetch();
		await route.abort();
	});
	await press('Note');
	await page.getByLabel('Your note').fill('A regular');
	await press('Add note');
	await page.getByText('Try again').waitFor();
	await page.unroute(url);
	await press('Try again');
	await page.locator('.outbox li').waitFor({ state: 'detached' });
	expect(await client.texts('a')).toEqual(['Hello', 'Re: Hello', 'A regular']);
});

test('a reply whose answer was lost drops its warning, and a draft is erased with its person', async () => {
	const { url, write, outside } = await publishInbox(n8n);
	await write('a', 'Hello', { customer: 'c1' });
	await write('b', 'Good day');
	const { page, open, reply, bubble, outbox, row } = await openInbox(url, 'Support');
	await open('Hello');
	await page.getByLabel('Your reply').fill('Dear Ann');
	await open('Good day');
	await bubble('Re: Good day').waitFor();
	await (await inboxClient(url)).ask('erase', { key: 'a', userKey: 'c1' });
	await row('Hello').waitFor({ state: 'detached' });

	let isLost = false;
	await page.route(url, async (route) => {
		if (isLost || route.request().postDataJSON().action !== 'reply') return await route.continue();
		isLost = true;
		await route.fetch();
		await route.abort();
	});
	await reply('Here I am');
	await bubble('Here I am').waitFor();
	await expect.poll(() => outbox.textContent()).toBe('');
	expect(outside.sent.slice(2)).toEqual([{ to: 'b', text: 'Here I am' }]);

	await write('a', 'Someone new');
	await open('Someone new');
	await bubble('Re: Someone new').waitFor();
	expect(await page.getByLabel('Your reply').inputValue()).toBe('');
});

test("a phone tells of others who wait and of the channel's limits, and keeps the newest message above its keyboard", async () => {
	const { url, write, memory } = await publishInbox(n8n, { options: { disableErase: true } });
	for (const text of ['Hello', 'My parcel is late', ASKS, 'It is order 5'])
		await write('a', text, { name: 'Acme' });
	const { page, press, open, bubble, button, sees, screenshot } = await openInbox(
		url,
		'Support',
		PHONE,
	);
	await page.evaluate(`{
		const { start } = OscillatorNode.prototype;
		window.tones = [];
		OscillatorNode.prototype.start = function () { tones.push(this.context.state); start.call(this); };
	}`);
	await open('Acme');
	await press('Sound off');
	await write('b', ASKS);
	await expect.poll(() => page.locator('.back .badge').textContent()).toBe('1');
	await expect.poll(() => page.evaluate('tones.slice(1)')).toEqual(['running']);

	await page.getByLabel('Your reply').focus();
	await page.setViewportSize({ width: 390, height: 360 });
	const messages = page.locator('.messages');
	await expect.poll(async () => (await messages.boundingBox()).y).toBeLessThan(60);
	const room = await messages.boundingBox();
	expect(room.height).toBeGreaterThan(200);
	await expect
		.poll(async () => (await bubble('It is order 5').boundingBox()).y)
		.toBeLessThan(room.y + room.height - 40);
	await screenshot('inbox-phone-keyboard');
	await page.setViewportSize(PHONE.viewport);

	const { tableName, options } = memory.parameters;
	const postgres = openPostgres(inject('postgres'), tableName);
	onTestFinished(() => postgres.close());
	const { session } = openMemory(postgres.chats, 'a', { namespace: options.namespace }).scope;
	async function moveTo(channel) {
		await update(session, { documents: [ReplyRoute] }, (tx) => tx.set(ReplyRoute, { channel }));
		await page.reload();
		await bubble('It is order 5').waitFor();
	}
	await moveTo('webChat');
	await sees('only with their next message');
	await moveTo('whatsApp');
	expect(await page.locator('.caveat').count()).toBe(0);
	await page.clock.setFixedTime(Date.now() + 25 * 3_600_000);
	await page.reload();
	await sees('last wrote over 24 hours ago');
	await screenshot('inbox-phone-whatsapp');

	await press('Details');
	await button('Export this conversation').waitFor();
	expect(await page.getByText('Erase this').count()).toBe(0);
	await expect((await inboxClient(url)).ask('erase', { key: 'a', userKey: null })).rejects.toThrow(
		'turned off',
	);
});

test('an idle tab makes one call to Redis for each refresh, and is not told where Redis is when it fails', async () => {
	const proxy = await startProxy(inject('redis'));
	onTestFinished(() => proxy.stop());
	const credentials = await n8n.api.credential('redis', proxy.config);
	const change = (_example, node) => Object.assign(node('Postgres Memory'), { credentials });
	const { url, write } = await publishInbox(n8n, { type: 'redisMemory', change });
	await write('a', ASKS, { customer: 'c1' });
	const { page, open } = await openInbox(url, 'Support');
	await open('c1');
	const answered = [];
	page.on('response', (response) =>
		answered.push({ action: response.request().postDataJSON().action, calls: proxy.roundTrips }),
	);
	const lastThree = () => answered.slice(-3).map(({ action }) => action);
	await expect.poll(lastThree, { timeout: 60_000 }).toEqual(['changes', 'changes', 'changes']);
	expect(answered.at(-1).calls - answered.at(-2).calls).toBe(1);

	proxy.isDown = true;
	proxy.cutAll();
	expect(await page.getByRole('alert').first().textContent()).toMatch(
		/^The memory is not working[^:]*$/,
	);
});
