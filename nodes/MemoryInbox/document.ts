// The page's HTML. It contains no user's text: the page's script fetches that, and renders it as plain text.
import { hash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';

import type { Setup } from './protocol';

/**
 * Without allow-same-origin, n8n's login is out of reach. The modal is the browser's warning about a draft, and
 * the popups are a message's web links, which must work as they do anywhere.
 */
const SANDBOX =
	'sandbox allow-scripts allow-forms allow-downloads allow-modals allow-popups allow-popups-to-escape-sandbox';
const NOTHING_ELSE =
	"default-src 'none'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

export const SAFETY_HEADERS = {
	'Content-Security-Policy': `${SANDBOX}; ${NOTHING_ELSE}`,
	'Cache-Control': 'no-store',
	'X-Frame-Options': 'DENY',
	'X-Content-Type-Options': 'nosniff',
	'Referrer-Policy': 'no-referrer',
	'X-Robots-Tag': 'noindex',
};

const readBuiltFile = (name: string) => readFile(join(__dirname, '..', '..', 'page', name), 'utf8');
const cspHash = (code: string) => `'sha256-${hash('sha256', code, 'base64')}'`;

/** A sandboxed page has no origin, from which WebKit would take the meaning of 'self' and any missing scheme. */
function ownAddresses(hosts: Array<string | undefined>): string {
	const valid = new Set(hosts.filter((host) => /^[\w.-]+(:\d+)?$/.test(host ?? '')));
	return ["'self'", ...[...valid].map((host) => `http://${host} https://${host}`)].join(' ');
}

export async function inboxDocument(setup: Setup, hosts: Array<string | undefined>) {
	const [script, style] = await Promise.all([
		readBuiltFile('inbox.js'),
		readBuiltFile('inbox.css'),
	]);
	const policy = [
		SAFETY_HEADERS['Content-Security-Policy'],
		`script-src ${cspHash(script)}`,
		`style-src ${cspHash(style)}`,
		`connect-src ${ownAddresses(hosts)}`,
		'img-src data: blob:',
		'media-src blob:',
		"require-trusted-types-for 'script'",
	].join('; ');
	const html = `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1, interactive-widget=resizes-content">
<title>Inbox</title>
<link rel="icon" href="data:,">
<style>${style}</style>
</head>
<body data-setup="${encodeURIComponent(JSON.stringify(setup))}">
<noscript>The inbox needs JavaScript. Turn it on for this page, and reload.</noscript>
<script>${script}</script>
</body>
</html>`;
	return { html, policy };
}
