// A colleague's drafts and their sending state. A draft is kept while another conversation is open.
import { useReducer, useRef } from 'preact/hooks';

import type { Delivery } from '../nodes/MemoryInbox/protocol';
import { announceChange, ask, problemOf, RequestError } from './server';

export interface Draft {
	text: string;
	kind: 'reply' | 'note';
	isSending?: boolean;
	problem?: string;
	/**
	 * The reply's idempotency key. It is kept while the outcome is unknown, so that a second try cannot send
	 * the reply twice.
	 */
	id?: string;
}

const POLL_MS = 400;
const DELIVERY_TIMEOUT_MS = 90_000;

const PROBLEMS: Record<Exclude<Delivery, 'sent'>, string> = {
	uncertain:
		'The workflow failed, so this may not have arrived. Its owner sees under Executions in n8n whether it was sent. If you send it again, it replaces this one in the history.',
	sending:
		'The workflow has not ended, so the customer may or may not get this. Check with its owner before you send it again.',
	postponed:
		'The workflow was put to wait, so this may still be sent, and it will not show here. Check with its owner before you send it again.',
	sentButNotStored:
		'This was sent, but could not be added to the history. Do not send it again: keep it as a note.',
};

function newId(): string {
	// randomUUID is missing where n8n is reached without HTTPS.
	return crypto.getRandomValues(new BigUint64Array(2)).join('-');
}

async function pollDelivery(key: string, id: string): Promise<Delivery> {
	for (const start = Date.now(); Date.now() - start < DELIVERY_TIMEOUT_MS;) {
		await new Promise((resolve) => setTimeout(resolve, POLL_MS));
		const delivery = await ask('delivery', { key, id }).catch(() => undefined);
		if (delivery && delivery !== 'sending') return delivery;
	}
	return 'sending';
}

/** Sends a draft, and returns the changes to it: empty text on success, or else the problem. */
async function sendDraft(key: string, author: string, draft: Draft): Promise<Partial<Draft>> {
	const { text, kind, id = newId() } = draft;
	try {
		await (kind === 'note'
			? ask(kind, { key, text, author })
			: ask(kind, { key, id, text, author }));
	} catch (error) {
		const isUnknown = error instanceof RequestError && error.status === 0;
		return { problem: problemOf(error), id: isUnknown ? id : undefined };
	}
	announceChange();
	const delivery = kind === 'note' ? 'sent' : await pollDelivery(key, id);
	return {
		id: undefined,
		...(delivery === 'sent' ? { text: '' } : { problem: PROBLEMS[delivery] }),
	};
}

export function useDrafts() {
	const drafts = useRef(new Map<string, Draft>()).current;
	const [, redraw] = useReducer((count: number) => count + 1, 0);
	const of = (key: string): Draft => drafts.get(key) ?? { text: '', kind: 'reply' };
	const change = (key: string, changed: Partial<Draft>) => {
		drafts.set(key, { ...of(key), ...changed });
		redraw(undefined);
	};
	return {
		of,
		change,
		async send(key: string, author: string) {
			const draft = of(key);
			if (draft.isSending || !draft.text.trim()) return;
			change(key, { isSending: true, problem: undefined });
			change(key, { ...(await sendDraft(key, author, draft)), isSending: false });
			announceChange();
		},
	};
}

export type Drafts = ReturnType<typeof useDrafts>;
