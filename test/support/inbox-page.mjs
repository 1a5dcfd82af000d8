import { join } from 'node:path';

import { beforeAll, expect, onTestFinished } from 'vitest';

import { ROOT } from '../../scripts/lib/processes.mjs';
import { launch } from './browser.mjs';
import { STAFF } from './outside.mjs';

export const DESK = { viewport: { width: 1280, height: 760 } };
export const PHONE = { viewport: { width: 390, height: 780 }, colorScheme: 'dark', hasTouch: true };

/** Starts a browser for the file's tests, and gives the function that opens an inbox in it. */
export function useInboxPage() {
	let browser;
	beforeAll(async () => {
		browser = await launch();
		return () => browser.close();
	});
	return (url, name, device = DESK) => openInbox(browser, url, name, device);
}

/** A colleague's browser tab. Its test fails on any error in the page. */
async function openInbox(browser, url, name, device) {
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
		async reply(text) {
			await page.getByLabel('Your reply').fill(text);
			await button('Send').click();
		},
		row: (text) => page.locator('.rows a', { hasText: text }),
		bubble: (text) => page.locator('.message', { hasText: text }),
		outbox: page.locator('.outbox'),
		names: () => page.locator('.rows .name').allTextContents(),
		open: (title) => page.locator('.rows a', { hasText: title }).click(),
		sees: (text) => page.getByText(text).first().waitFor(),
		/** Each bubble, as "speaker: text". */
		said: () =>
			page.locator('.message').evaluateAll((all) =>
				all.map((it) => {
					const speaker = [...it.querySelectorAll('.speaker b, .speaker bdi')].map(
						(part) => part.textContent,
					);
					return `${speaker.join(' ')}: ${it.querySelector('.text').textContent}`;
				}),
			),
		screenshot: (title) => page.screenshot({ path: join(ROOT, 'test-results', `${title}.png`) }),
	};
}
