// WebKit, the engine of Safari and of every browser on an iPhone, through its WebDriver on a virtual screen.
import { onTestFinished } from 'vitest';

import {
	cleanEnv,
	freePort,
	isListening,
	LOOPBACK,
	start,
	waitFor,
} from '../../scripts/lib/processes.mjs';
import { requireProgram } from '../../scripts/lib/programs.mjs';

/** Opens a page until the test ends. It can then be reloaded, and can evaluate expressions. */
export async function openInWebKit(url) {
	const screen = start(await requireProgram('Xvfb'), ['-displayfd', '1', '-nolisten', 'tcp']);
	onTestFinished(() => screen.stop());
	const display = await waitFor('a screen', () => /^\d+$/m.exec(screen.output()), {
		program: screen,
	});
	const port = await freePort();
	const env = cleanEnv({ DISPLAY: `:${display[0]}`, WEBKIT_DISABLE_COMPOSITING_MODE: '1' });
	const driver = start(
		await requireProgram('WebKitWebDriver'),
		[`--host=${LOOPBACK}`, `--port=${port}`],
		{ env },
	);
	onTestFinished(() => driver.stop());
	await waitFor('WebKit', () => isListening(port), { program: driver });

	async function command(method, path, given) {
		const body = given && JSON.stringify(given);
		const response = await fetch(`http://${LOOPBACK}:${port}/session${path}`, { method, body });
		const { value } = await response.json();
		if (!response.ok)
			throw new Error(`WebKit: ${value.error} ${value.message}\n${driver.output()}`);
		return value;
	}
	const { sessionId } = await command('POST', '', { capabilities: {} });
	onTestFinished(() => command('DELETE', `/${sessionId}`));
	await command('POST', `/${sessionId}/url`, { url });
	return {
		evaluate: (expression) =>
			command('POST', `/${sessionId}/execute/sync`, { script: `return ${expression}`, args: [] }),
		reload: () => command('POST', `/${sessionId}/refresh`, {}),
	};
}
