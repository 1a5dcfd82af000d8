import { mkdirSync } from 'node:fs';
import { join } from 'node:path';

import { chromium } from 'playwright-core';

import { LOOPBACK, ROOT } from '../../scripts/lib/processes.mjs';
import { requireProgram } from '../../scripts/lib/programs.mjs';

const SCREENSHOTS = join(ROOT, 'test-results');

/** n8n's editor in Chromium, signed in, and able to reach nothing but loopback. */
export async function openEditor({ url, cookie }, options = {}) {
	const browser = await chromium.launch({
		executablePath: await requireProgram('chromium'),
		args: ['--disable-quic', `--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE ${LOOPBACK}`],
	});
	const context = await browser.newContext({ viewport: { width: 1440, height: 900 }, ...options });
	const [name, value] = cookie.split('=');
	await context.addCookies([{ name, value, url }]);
	const page = await context.newPage();
	mkdirSync(SCREENSHOTS, { recursive: true });
	return {
		page,
		byId: (id) => page.locator(`[data-test-id="${id}"]`),
		screenshot: (title) =>
			page.screenshot({ path: join(SCREENSHOTS, `${title}.png`), animations: 'disabled' }),
		close: () => browser.close(),
	};
}
