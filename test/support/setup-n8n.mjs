import { startN8n } from '../../scripts/lib/n8n.mjs';

export default async function ({ provide }) {
	const n8n = await startN8n();
	provide('n8n', { url: n8n.url, cookie: n8n.api.cookie });
	return () => n8n.stop();
}
