// Small pieces that several panes use.
import type { ComponentChildren } from 'preact';
import { useEffect, useRef } from 'preact/hooks';

import type { Overview } from '../nodes/MemoryInbox/protocol';
import { setup, useAction } from './server';

const format = (options: Intl.DateTimeFormatOptions) =>
	new Intl.DateTimeFormat(undefined, { ...options, timeZone: setup.timeZone });
const DAY = format({ dateStyle: 'medium' });
const CLOCK = format({ timeStyle: 'short' });
const FULL = format({ dateStyle: 'medium', timeStyle: 'short' });

/** In the workflow's time zone, with the date unless it is today's. */
export function Time({ at }: { at: string | null | undefined }) {
	if (!at) return null;
	const date = new Date(at);
	const isToday = DAY.format(date) === DAY.format();
	return (
		<time dateTime={at} title={`${FULL.format(date)} (${setup.timeZone})`}>
			{(isToday ? CLOCK : FULL).format(date)}
		</time>
	);
}

function formatWait(since: string): string {
	const minutes = Math.max(Math.floor((Date.now() - Date.parse(since)) / 60_000), 0);
	if (minutes < 60) return minutes < 1 ? '' : `${minutes} min`;
	return minutes < 48 * 60 ? `${Math.floor(minutes / 60)} h` : `${Math.floor(minutes / 1440)} days`;
}

export function nameOf({ name, userKey, key }: Overview): string {
	return name ?? userKey ?? key;
}

/** Who has the conversation, and whether its customer waits. */
export function Holder({ conversation }: { conversation: Overview }) {
	const { pausedUntil, waitingSince, assignee, failed } = conversation;
	return (
		<>
			{failed && <span class="badge failed">Failed</span>}
			{waitingSince && <span class="badge waiting">Waiting {formatWait(waitingSince)}</span>}
			{!pausedUntil && <span class="badge">Bot</span>}
			{pausedUntil && (assignee ?? !waitingSince) && (
				<bdi class="badge colleague">{assignee ?? 'Colleague'}</bdi>
			)}
		</>
	);
}

export function linkTo(key: string): string {
	return `#${encodeURIComponent(JSON.stringify(key))}`;
}

export function Problem({ text }: { text: string | undefined }) {
	return text ? (
		<p class="problem" role="alert">
			{text}
		</p>
	) : null;
}

export interface Question {
	title: string;
	text: ComponentChildren;
	yes: string;
	isDestructive?: boolean;
	work: () => Promise<unknown>;
}

export function Confirmation({ question, onClose }: { question: Question; onClose: () => void }) {
	const dialog = useRef<HTMLDialogElement>(null);
	const { run, isBusy, problem } = useAction();
	useEffect(() => dialog.current?.showModal(), []);
	const close = () => dialog.current?.close();
	return (
		<dialog ref={dialog} onClose={onClose} aria-labelledby="question">
			<h2 id="question">{question.title}</h2>
			<p>{question.text}</p>
			<Problem text={problem} />
			<div class="buttons">
				<button onClick={close}>Cancel</button>
				<button
					class={question.isDestructive ? 'danger' : 'primary'}
					aria-disabled={isBusy}
					onClick={() => run(() => question.work().then(close))}
				>
					{isBusy ? 'Working…' : question.yes}
				</button>
			</div>
		</dialog>
	);
}
