import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';

import { N8nApi } from './n8n-api.mjs';
import { installLikeThePanel, installN8n } from './n8n-install.mjs';
import { cleanEnv, freePort, LOOPBACK, scratchFolder, start, waitFor } from './processes.mjs';

/** The login of a throwaway instance on loopback. */
export const OWNER = { email: 'owner@example.com', password: 'Session-memory-1' };

const CALLS_OUTSIDE = [
	'N8N_DIAGNOSTICS_ENABLED',
	'N8N_VERSION_NOTIFICATIONS_ENABLED',
	'N8N_TEMPLATES_ENABLED',
	'N8N_VERIFIED_PACKAGES_ENABLED',
	'N8N_DYNAMIC_BANNERS_ENABLED',
	'N8N_LICENSE_AUTO_RENEW_ENABLED',
	'N8N_PERSONALIZATION_ENABLED',
];
const MODULES_THAT_CALL_OUTSIDE = ['mcp-registry', 'instance-ai'];

/** Starts a throwaway n8n, on SQLite unless `env` says otherwise, with this package installed. */
export async function startN8n({ env = {}, install = installLikeThePanel } = {}) {
	const { node, path, modules } = await installN8n();
	const userFolder = scratchFolder('n8n');
	await install(userFolder);
	const port = await freePort();
	const url = `http://${LOOPBACK}:${port}`;
	const workers = [];
	// An older n8n refuses to start when it is told of a module that it does not have.
	const hasModule = (name) => existsSync(join(modules, 'n8n', 'dist', 'modules', name));

	const launch = async (command, extra) =>
		start(node, [join(modules, 'n8n', 'bin', 'n8n'), command], {
			cwd: userFolder,
			env: cleanEnv({
				PATH: path,
				N8N_USER_FOLDER: userFolder,
				N8N_LISTEN_ADDRESS: LOOPBACK,
				N8N_PORT: port,
				WEBHOOK_URL: `${url}/`,
				N8N_EDITOR_BASE_URL: url,
				N8N_RUNNERS_BROKER_PORT: await freePort(),
				N8N_SECURE_COOKIE: 'false',
				N8N_DISABLED_MODULES: MODULES_THAT_CALL_OUTSIDE.filter(hasModule).join(),
				...Object.fromEntries(CALLS_OUTSIDE.map((name) => [name, 'false'])),
				...env,
				...extra,
			}),
		});

	let main;
	const startMain = async () => {
		main = await launch('start');
		const isReady = () => main.output().includes('Editor is now accessible');
		await waitFor('n8n', isReady, { program: main, timeoutMs: 180_000 });
	};
	await startMain();

	return {
		url,
		userFolder,
		api: await N8nApi.setUp(url, OWNER),
		output: () => main.output(),
		async restart() {
			await main.stop();
			await startMain();
		},
		async startWorker(workersEnv) {
			const worker = await launch('worker', workersEnv);
			workers.push(worker);
			const isReady = () => worker.output().includes('worker is now ready');
			await waitFor('an n8n worker', isReady, { program: worker, timeoutMs: 180_000 });
			return worker;
		},
		async stop(signal) {
			await Promise.all([main, ...workers].map((program) => program.stop(signal)));
			rmSync(userFolder, { recursive: true, force: true });
		},
	};
}
