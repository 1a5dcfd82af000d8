import { basename, join } from 'node:path';

import { chromium, selectors } from 'playwright-core';

import { installChatWindow } from '../../scripts/lib/n8n-install.mjs';
import { LOOPBACK, ROOT } from '../../scripts/lib/processes.mjs';
import { requireProgram } from '../../scripts/lib/programs.mjs';

selectors.setTestIdAttribute('data-test-id');

/** A Chromium that can reach nothing but loopback. */
export async function launch() {
	return await chromium.launch({
		executablePath: await requireProgram('chromium'),
		args: ['--disable-quic', `--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE ${LOOPBACK}`],
	});
}

/** The public page of a Chat Trigger. It asks a CDN for n8n's chat window, and gets the copy from npm. */
export async function openChatWindow(url) {
	const files = await installChatWindow();
	const browser = await launch();
	const page = await browser.newPage({ viewport: { width: 700, height: 900 } });
	page.setDefaultTimeout(60_000);
	await page.route('**/npm/@n8n/chat/dist/*', (route) =>
		route.fulfill({
			path: join(files, basename(route.request().url())),
			headers: { 'access-control-allow-origin': '*' },
		}),
	);
	/** Does what makes the window ask n8n, and waits for all of the answer. */
	async function asking(act) {
		const isPost = (request) => request.method() === 'POST';
		const [request] = await Promise.all([page.waitForRequest(isPost), act()]);
		await (await request.response()).finished();
	}
	await asking(() => page.goto(url));
	const input = page.getByTestId('chat-input');
	return {
		say: (text) => asking(() => input.fill(text).then(() => input.press('Enter'))),
		reload: () => asking(() => page.reload()),
		/** Each bubble, as "user: text" or "bot: text". */
		bubbles: () =>
			page
				.locator('.chat-message')
				.evaluateAll((all) =>
					all.map((it) => `${/from-(\w+)/.exec(it.className)?.[1]}: ${it.innerText.trim()}`),
				),
		screenshot: (title) => page.screenshot({ path: join(ROOT, 'test-results', `${title}.png`) }),
		close: () => browser.close(),
	};
}

/** A workflow in n8n's editor. */
export async function openEditor({ url, cookie }, workflow) {
	const browser = await launch();
	const context = await browser.newContext({ viewport: { width: 1440, height: 900 } });
	const [name, value] = cookie.split('=');
	await context.addCookies([{ name, value, url }]);
	await context.addInitScript("localStorage.setItem('N8N_CANVAS_CHAT_HEIGHT', '0.42')");
	context.setDefaultTimeout(60_000);
	const page = await context.newPage();
	await page.goto(`${url}/workflow/${workflow.id}`);
	// On a busy machine a list that slides open can look still, and then move under the click.
	await page.addStyleTag({ content: '* { transition: none !important; }' });

	const byId = (id) => page.getByTestId(id);
	// The editor loads its node panel late, and a panel that mounts after a click on a "+" forgets
	// which "+" that was. Once it has opened, it is there.
	await byId('node-creator-plus-button').click();
	await byId('node-creator-search-bar').press('Escape');
	await byId('node-creator-search-bar').waitFor({ state: 'hidden' });

	const node = (title) => byId('canvas-node').and(page.locator(`[data-node-name="${title}"]`));
	const field = (parameter) => byId(`parameter-input-${parameter}`).locator('input, textarea');
	const handle = (side, title, type) =>
		byId(`canvas-node-${side}-handle`).and(
			page.locator(`[data-node-name="${title}"][data-connection-type="${type}"]`),
		);
	const panelItems = byId('node-creator-item-name');
	const choices = page.getByRole('option');

	/** Opens the Add Option list of the open node. */
	async function offeredOptions() {
		const select = page.getByPlaceholder('Add Option');
		if ((await select.getAttribute('aria-expanded')) !== 'true') await select.click();
		await choices.first().waitFor();
		return await choices.allInnerTexts();
	}

	function toggle(label) {
		const item = byId('parameter-item').filter({ has: page.getByText(label, { exact: true }) });
		return item.last().locator('.el-switch').click();
	}

	/** Kept in test-results/, from where the manual takes some. */
	function screenshot(title, clip) {
		const path = join(ROOT, 'test-results', `${title}.png`);
		return page.screenshot({ path, clip, animations: 'disabled' });
	}

	return {
		page,
		byId,
		field,
		node,
		panelItems,
		input: (title, type) => handle('input', title, type),
		output: (title) => handle('output', title, 'main'),
		clickPlus: (connector) => connector.getByTestId('canvas-handle-plus').click(),
		/** From the node panel, which is open. */
		async pick(name, search = name) {
			await byId('node-creator-search-bar').fill(search);
			await panelItems.getByText(name, { exact: true }).click();
		},
		openNode: (title) => node(title).dblclick(),
		closeNode: () => byId('ndv-close-button').click(),
		async choose(parameter, choice) {
			await field(parameter).click();
			await choices.getByText(choice, { exact: true }).click();
		},
		async inputsOf(title) {
			const own = byId('canvas-node-input-handle').and(page.locator(`[data-node-name="${title}"]`));
			return (await own.allInnerTexts()).map((label) => label.replace('*', '').trim());
		},
		offeredOptions,
		async addOption(label) {
			await offeredOptions();
			await choices.getByText(label, { exact: true }).click();
		},
		async chat(text, answer) {
			await byId('chat-input').fill(text);
			await byId('chat-input').press('Enter');
			await page.locator('.chat-message-from-bot').getByText(answer).waitFor();
		},
		/** By way of another entry, because a click closes one that the editor opened by itself. */
		async openLog(title) {
			await byId('logs-overview').getByText('When chat message').click();
			await byId('logs-overview').getByText(title).first().click();
		},
		async showAll() {
			await byId('zoom-to-fit').click();
			await byId('zoom-out-button').click();
		},
		toggle,
		screenshot,
		/** Of the open node's parameters alone. */
		async settingsScreenshot(title) {
			const box = await byId('node-parameters').boundingBox();
			await screenshot(title, { ...box, height: 560 });
		},
		close: () => browser.close(),
	};
}
