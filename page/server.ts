// Requests to the Memory Inbox node.
import { useRef, useState } from 'preact/hooks';

import type { Actions, Answer, Setup } from '../nodes/MemoryInbox/protocol';

export const setup = JSON.parse(decodeURIComponent(document.body.dataset.setup ?? '')) as Setup;

/** The page's URL without any user and password from the address bar, which fetch would refuse. */
const ADDRESS = `${location.protocol}//${location.host}${location.pathname}`;
const GIVE_UP_MS = 120_000;

/** Carries the page's `warning` and `changed` events. */
export const events = new EventTarget();

const NO_ANSWER = 'n8n does not answer. Check your connection, and that the workflow is published.';
/** The page itself has just come from n8n, so the connection and the workflow are not the cause. */
const BLOCKED =
	'The page has loaded, but its requests do not get through to n8n. They carry no cookies, so a login proxy in front of n8n stops them. The inbox’s owner must let POST requests to this address pass without that login.';

let hasBeenAnswered = false;

export class RequestError extends Error {
	constructor(
		message: string,
		/** 0 when no answer came, so the request may or may not have taken effect. */
		readonly status = 0,
	) {
		super(message);
	}

	/** The same request may succeed later. */
	get mayPass(): boolean {
		return this.status === 0 || this.status >= 500;
	}
}

export function problemOf(error: unknown): string {
	return error instanceof Error ? error.message : 'Something went wrong. Reload the page.';
}

export async function ask<Name extends keyof Actions>(action: Name, given: Actions[Name]['given']) {
	type Result = Actions[Name]['result'];
	const body = JSON.stringify({ ...given, action, token: setup.token });
	const signal = AbortSignal.timeout(GIVE_UP_MS);
	const response = await fetch(ADDRESS, {
		method: 'POST',
		body,
		credentials: 'omit',
		signal,
	}).catch(() => undefined);
	const answer = (await response?.json().catch(() => undefined)) as Answer<Result> | undefined;
	if (answer && 'error' in answer) throw new RequestError(answer.error, response?.status);
	if (response?.status === 413)
		throw new RequestError('This request is too large. Shorten the text.', 413);
	if (!answer?.token)
		throw new RequestError(hasBeenAnswered || !navigator.onLine ? NO_ANSWER : BLOCKED);
	hasBeenAnswered = true;
	setup.token = answer.token;
	for (const detail of answer.warnings)
		events.dispatchEvent(new CustomEvent('warning', { detail }));
	return answer.result;
}

export function announceChange(): void {
	events.dispatchEvent(new Event('changed'));
}

/** Runs a button's action and tracks its state. A second click while it runs does nothing. */
export function useAction({ changesNothing = false } = {}) {
	const [state, setState] = useState<{ isBusy?: boolean; problem?: string }>({});
	const isRunning = useRef(false);
	const run = (work: () => Promise<unknown>) => {
		if (isRunning.current) return;
		isRunning.current = true;
		setState({ isBusy: true });
		void work()
			.then(
				() => setState({}),
				(error: unknown) => setState({ problem: problemOf(error) }),
			)
			.finally(() => {
				isRunning.current = false;
				if (!changesNothing) announceChange();
			});
	};
	return { ...state, run };
}
