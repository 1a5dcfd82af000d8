// Keeps the page up to date. It asks only whether anything has changed, and the panes load when something has.
import { useEffect, useRef, useState } from 'preact/hooks';

import { announceChange, ask, events, type RequestError } from './server';

const REFRESH_MS = 2500;
/** What follows a message, such as its user's name or a new fact, is stored a moment after it. */
const LOADS_AFTER_CHANGE = 3;
/** Some changes leave no mark, such as a pause that runs out. */
const LOAD_ANYWAY_MS = 120_000;

/** Runs for as long as the page is open, in the background too, because the tab's title counts who waits. */
export async function watchForChanges(): Promise<never> {
	let known: string | undefined;
	let loadsLeft = 0;
	let loadedAt = 0;
	for (;;) {
		const { mark } = await ask('changes', {}).catch(() => ({ mark: undefined }));
		// After a failure the panes load too, and show it.
		if (mark === undefined || mark !== known) loadsLeft = LOADS_AFTER_CHANGE;
		known = mark;
		if (loadsLeft > 0 || Date.now() - loadedAt > LOAD_ANYWAY_MS) {
			loadsLeft--;
			loadedAt = Date.now();
			announceChange();
		}
		await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
	}
}

document.addEventListener('visibilitychange', () => document.hidden || announceChange());

/**
 * Runs `load` now and after every change, but never twice at a time. It starts afresh when `subject` changes.
 * Returns the last run's error.
 */
export function useRefresh(
	subject: string,
	load: (isCurrent: () => boolean, isRefresh: boolean) => Promise<void>,
	when: 'whileSeen' | 'always' = 'whileSeen',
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
			if (isWanted || failure?.mayPass)
				timer = window.setTimeout(onChange, isWanted ? 0 : REFRESH_MS);
		};
		const onChange = () => {
			if (when === 'always' || !document.hidden) void run();
		};
		setError(undefined);
		void run();
		events.addEventListener('changed', onChange);
		return () => {
			isCurrent = false;
			window.clearTimeout(timer);
			events.removeEventListener('changed', onChange);
		};
	}, [subject]);
	return error;
}
