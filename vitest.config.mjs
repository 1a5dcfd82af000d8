import { fileURLToPath } from 'node:url';

import { defineConfig } from 'vitest/config';

const project = (name, globalSetup, more) => ({
	extends: true,
	test: { name, include: [`test/${name}/**/*.test.mjs`], globalSetup, ...more },
});

export default defineConfig({
	// Scripts that plain Node runs get the built core under this name, and tests get its source.
	resolve: { alias: { '#core': fileURLToPath(new URL('core', import.meta.url)) } },
	test: {
		// Tests run the built package as Node loads it.
		server: { deps: { external: [/\/dist\//] } },
		setupFiles: 'test/support/setup-file.mjs',
		fileParallelism: false,
		testTimeout: 120_000,
		hookTimeout: 600_000,
		expect: { poll: { timeout: 40_000 } },
		projects: [
			project('unit'),
			// One process runs all files of a project, so the core and the tokenizer are loaded and compiled once.
			project('stores', 'test/support/setup-servers.mjs', { isolate: false }),
			project('features', 'test/support/setup-servers.mjs', { isolate: false }),
			project('e2e', ['test/support/setup-servers.mjs', 'test/support/setup-n8n.mjs']),
			// End to end too. They install by hand, restart n8n or kill its workers, so each starts its own.
			project('instances', 'test/support/setup-servers.mjs'),
		],
	},
});
