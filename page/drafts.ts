// What a colleague has typed. Send moves the text from the box to an outbox, where it stays until it has arrived.
import { useEffect, useReducer } from 'preact/hooks';

import type { Draft, Outgoing } from './draft-types';
import { useRefresh } from './refresh';
import { announceChange, ask, problemOf, RequestError } from './server';
import { keepInTab, tabState } from './tab-state';

const FIRST_POLL_MS = 300;
const SLOWEST_POLL_MS = 10_000;
const SLOW_AFTER_MS = 20_000;

const REFUSED_BEFORE_RELOAD = 'This had not got through before the page was reloaded.';

const drafts = new Map(tabState.drafts);
const sentIds = new Set<string>();
let redraw = () => {};

export function draftOf(key: string): Draft {
	return drafts.get(key) ?? { text: '', kind: 'reply', outbox: [] };
}

function unsentDrafts(): Array<[string, Draft]> {
	return [...drafts].filter(([, { text, outbox }]) => text || outbox.length > 0);
}

function saveDrafts(): void {
	keepInTab({ drafts: unsentDrafts() });
	redraw();
}

export function changeDraft(key: string, changed: Partial<Draft>): void {
	drafts.set(key, { ...draftOf(key), ...changed });
	saveDrafts();
}

function discardDraft(key: string): void {
	if (drafts.delete(key)) saveDrafts();
}

function changeOutgoing(key: string, id: string, changed: Partial<Outgoing>): void {
	const outbox = draftOf(key).outbox.map((each) =>
		each.id === id ? { ...each, ...changed } : each,
	);
	changeDraft(key, { outbox });
}

export function removeOutgoing(key: string, id: string): void {
	changeDraft(key, { outbox: draftOf(key).outbox.filter((each) => each.id !== id) });
	sendNext(key);
}

/** This tab knows more about such a reply than the conversation, which was read a moment ago, does. */
export function wasSentHere(key: string, id: string): boolean {
	return sentIds.has(id) || draftOf(key).outbox.some((each) => each.id === id);
}

export function isUnderWay({ state }: Outgoing): boolean {
	return state === 'queued' || state === 'sending';
}

/** `crypto.randomUUID` is missing where n8n is reached without HTTPS. */
function newUuid(): string {
	const bytes = [...crypto.getRandomValues(new Uint8Array(16))];
	const hex = bytes.map((byte) => byte.toString(16).padStart(2, '0')).join('');
	return hex.replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}

/** Follows a reply for as long as it is in the outbox, because a channel that hangs may still deliver it. */
async function followDelivery(key: string, id: string): Promise<void> {
	const start = Date.now();
	const current = () => draftOf(key).outbox.find((each) => each.id === id);
	while (current()) {
		const wait = Math.min(FIRST_POLL_MS + (Date.now() - start) / 10, SLOWEST_POLL_MS);
		await new Promise((resolve) => setTimeout(resolve, wait));
		const delivery = await ask('delivery', { key, id }).catch(() => undefined);
		if (delivery === 'sent') return removeOutgoing(key, id);
		if (delivery && delivery !== 'sending') return changeOutgoing(key, id, { state: delivery });
		if (Date.now() - start > SLOW_AFTER_MS && current()?.state === 'sending') {
			changeOutgoing(key, id, { state: 'slow' });
			sendNext(key);
		}
	}
}

async function send(key: string, outgoing: Outgoing): Promise<void> {
	const { id, text, kind, author, seenUntil, isConfirmed } = outgoing;
	sentIds.add(id);
	changeOutgoing(key, id, { state: 'sending' });
	try {
		if (kind === 'note') {
			await ask('note', { key, id, text, author });
			return removeOutgoing(key, id);
		}
		const clash = await ask('reply', { key, id, text, author, seenUntil, isConfirmed });
		if (clash) return changeOutgoing(key, id, { state: 'clash', clash });
		announceChange();
		await followDelivery(key, id);
	} catch (error) {
		changeOutgoing(key, id, { state: 'refused', problem: problemOf(error) });
	}
}

/** One at a time, so that they arrive in the order in which they were written. */
function sendNext(key: string): void {
	const next = draftOf(key).outbox.find((each) => isUnderWay(each) || each.state === 'clash');
	if (next?.state !== 'queued') return;
	void send(key, next).then(() => {
		announceChange();
		sendNext(key);
	});
}

export function sendDraft(key: string, author: string, seenUntil: number | undefined): void {
	const { text, kind, outbox } = draftOf(key);
	if (!text.trim()) return;
	const outgoing: Outgoing = { id: newUuid(), text, kind, author, seenUntil, state: 'queued' };
	changeDraft(key, { text: '', outbox: [...outbox, outgoing] });
	sendNext(key);
}

export function sendAgain(key: string, { id, state }: Outgoing): void {
	changeOutgoing(key, id, {
		// A reply whose workflow failed has had its one run.
		id: state === 'uncertain' ? newUuid() : id,
		state: 'queued',
		...(state === 'clash' && { isConfirmed: true }),
	});
	sendNext(key);
}

export function backToBox(key: string, { id, text, kind }: Outgoing): void {
	changeDraft(key, { kind, text: [text, draftOf(key).text].filter(Boolean).join('\n') });
	removeOutgoing(key, id);
}

/** Drops the draft of an erased conversation, and takes up a reply that arrived though its answer was lost. */
async function checkDraft(key: string): Promise<void> {
	try {
		await ask('exists', { key });
		for (const { id, kind, state } of draftOf(key).outbox) {
			if (kind !== 'reply' || state !== 'refused') continue;
			if (!(await ask('delivery', { key, id }))) continue;
			changeOutgoing(key, id, { state: 'queued' });
			sendNext(key);
		}
	} catch (error) {
		if (error instanceof RequestError && error.status === 404) discardDraft(key);
	}
}

/** Redraws the page when a draft changes, and takes up what a reload has cut off. */
export function useDrafts(): void {
	const [, count] = useReducer((changes: number) => changes + 1, 0);
	redraw = () => count(undefined);
	useEffect(() => {
		for (const [key, { outbox }] of [...drafts]) {
			for (const { id, state } of outbox) {
				if (state === 'sending' || state === 'slow') changeOutgoing(key, id, { state: 'queued' });
				// The old cause, such as having been signed out, may no longer be true.
				if (state === 'refused') changeOutgoing(key, id, { problem: REFUSED_BEFORE_RELOAD });
			}
			sendNext(key);
		}
	}, []);
	useRefresh('', async () => {
		for (const [key] of unsentDrafts()) await checkDraft(key);
	});
}
