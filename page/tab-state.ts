// What outlasts a reload. The sandbox allows no storage. Chromium keeps only the tab's name for such a page, and
// WebKit only its history state, so both hold a copy.
import { xchacha20poly1305 } from '@noble/ciphers/chacha.js';
import {
	bytesToHex,
	bytesToUtf8,
	hexToBytes,
	managedNonce,
	utf8ToBytes,
} from '@noble/ciphers/utils.js';

import type { Draft } from './draft-types';
import { setup } from './server';

interface TabState {
	author: string;
	hasSound: boolean;
	drafts: Array<[key: string, Draft]>;
}

/** Safari refuses more than about three writes a second. */
const WRITE_AFTER_MS = 400;

/**
 * Another site in the same tab can read and set its name, so the state is encrypted and authenticated.
 * The browser's own cryptography is missing where n8n is reached without HTTPS.
 */
function cipher() {
	return managedNonce(xchacha20poly1305)(hexToBytes(setup.draftKey));
}

function read(): TabState {
	try {
		const encrypted = hexToBytes(String(history.state ?? window.name));
		return JSON.parse(bytesToUtf8(cipher().decrypt(encrypted))) as TabState;
	} catch {
		return { author: '', hasSound: false, drafts: [] };
	}
}

export const tabState = read();

let timer: number | undefined;

function write(): void {
	window.clearTimeout(timer);
	timer = undefined;
	window.name = bytesToHex(cipher().encrypt(utf8ToBytes(JSON.stringify(tabState))));
	history.replaceState(window.name, '');
}

export function keepInTab(changed: Partial<TabState>): void {
	Object.assign(tabState, changed);
	timer ??= window.setTimeout(write, WRITE_AFTER_MS);
}

// Each conversation that is opened has an entry of its own in the history, with no state or an old one.
window.addEventListener('hashchange', () => keepInTab({}));
window.addEventListener('beforeunload', (event) => {
	write();
	if (tabState.drafts.some(([, { text, outbox }]) => text.trim() || outbox.length > 0))
		event.preventDefault();
});
