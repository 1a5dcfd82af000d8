import { startQuickN8n } from './quick-n8n.mjs';

export default async function ({ provide }) {
	const n8n = await startQuickN8n();
	provide('n8n', { url: n8n.url, cookie: n8n.api.cookie });
	return () => n8n.stop();
}
