// Requests to the Memory Inbox node.
import { useEffect, useRef, useState } from 'preact/hooks';

import type { Actions, Answer, Setup } from '../nodes/MemoryInbox/protocol';

export const setup = JSON.parse(decodeURIComponent(document.body.dataset.setup ?? '')) as Setup;

/** The page's URL without any user and password from the address bar, which fetch would refuse. */
const ADDRESS = `${location.protocol}//${location.host}${location.pathname}`;
const REFRESH_MS = 2500;
const GIVE_UP_MS = 120_000;

/** Carries the page's `warning`, `changed` and `erased` events. */
export const events = new EventTarget();

export class RequestError extends Error {
	constructor(
		message: string,
		/** 0 when no answer came, so the request may or may not have taken effect. */
		readonly status = 0,
	) {
		super(message);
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
	if (!answer?.token) {
		throw new RequestError(
			'n8n does not answer. Check your connection, and that the workflow is published.',
		);
	}
	setup.token = answer.token;
	for (const detail of answer.warnings)
		events.dispatchEvent(new CustomEvent('warning', { detail }));
	return answer.result;
}

export function announceChange(): void {
	events.dispatchEvent(new Event('changed'));
}

document.addEventListener('visibilitychange', () => document.hidden || announceChange());

/** When to poll between changes: never, while the tab is visible, or always. */
type Polling = 'once' | 'whileSeen' | 'always';

/**
 * Runs `load` now, after every change, and every few seconds, but never twice at a time. It starts afresh
 * when `subject` changes. Returns the last run's error.
 */
export function useRefresh(
	subject: string,
	load: (isCurrent: () => boolean, isRefresh: boolean) => Promise<void>,
	polling: Polling = 'whileSeen',
) {
	const [error, setError] = useState<RequestError>();
	const latest = useRef(load);
	latest.current = load;
	useEffect(() => {
		let isCurrent = true;
		let isRunning = false;
		let isWanted = false;
		let hasLoaded = false;
		let timer: number | undefined;
		const run = async () => {
			window.clearTimeout(timer);
			isWanted = isRunning;
			if (isRunning || !isCurrent) return;
			isRunning = true;
			const failure = await latest
				.current(() => isCurrent, hasLoaded)
				.catch((thrown: RequestError) => thrown);
			hasLoaded ||= !failure;
			isRunning = false;
			if (!isCurrent) return;
			setError(failure ?? undefined);
			const repeats = polling === 'always' || (!document.hidden && (failure || polling !== 'once'));
			if (isWanted || repeats) timer = window.setTimeout(soon, isWanted ? 0 : REFRESH_MS);
		};
		const soon = () => void run();
		setError(undefined);
		soon();
		events.addEventListener('changed', soon);
		return () => {
			isCurrent = false;
			window.clearTimeout(timer);
			events.removeEventListener('changed', soon);
		};
	}, [subject]);
	return error;
}

/** Runs a button's action and tracks its state. A second click while it runs does nothing. */
export function useAction() {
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
				announceChange();
			});
	};
	return { ...state, run };
}
