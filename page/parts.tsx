// Small pieces that several panes use.
import type { ComponentChildren } from 'preact';
import { useEffect, useRef } from 'preact/hooks';

import type { Overview } from '../nodes/MemoryInbox/protocol';
import { useAction } from './server';

const format = (options: Intl.DateTimeFormatOptions) => new Intl.DateTimeFormat(undefined, options);
const DAY = format({ dateStyle: 'full' });
const CLOCK = format({ timeStyle: 'short' });
const FULL = format({ dateStyle: 'medium', timeStyle: 'short' });

/** "Today", or the date in the browser's time zone. */
export function dayOf(at: string): string {
	const day = DAY.format(new Date(at));
	return day === DAY.format() ? 'Today' : day;
}

/** In the browser's time zone, with the date unless it is today's or is shown above. */
export function Time({ at, hidesDate }: { at: string | null | undefined; hidesDate?: boolean }) {
	if (!at) return null;
	const date = new Date(at);
	return (
		<time dateTime={at} title={FULL.format(date)}>
			{(hidesDate || dayOf(at) === 'Today' ? CLOCK : FULL).format(date)}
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

/** A conversation, and the position of a message in it that a search has found. */
export interface Place {
	key: string;
	hit?: string;
}

export function linkTo(key: string, hit?: string): string {
	return `#${encodeURIComponent(JSON.stringify(hit ? [key, hit] : key))}`;
}

export function placeInAddress(): Place | undefined {
	try {
		const given: unknown = JSON.parse(decodeURIComponent(location.hash.slice(1)));
		const [key, hit] = [given].flat();
		return typeof key === 'string'
			? { key, hit: typeof hit === 'string' ? hit : undefined }
			: undefined;
	} catch {
		return undefined;
	}
}

/** Invisible characters could disguise an address, and Chinese punctuation needs no space to end one. */
const IN_LINK = String.raw`[^\s<>"()\p{C}，。！？、]`;
const BRACKETED = String.raw`\(${IN_LINK}*\)`;
/** An address ends before the punctuation of its sentence, but keeps brackets of its own. */
const WEB_LINK = new RegExp(
	String.raw`(\bhttps?://(?:${IN_LINK}|${BRACKETED})*(?:(?![.,;:!?'\]])${IN_LINK}|${BRACKETED}))`,
	'iu',
);

/** A text whose web addresses are links. Each shows exactly the address that it opens. */
export function Linked({ text }: { text: string }) {
	const parts = text.split(WEB_LINK).map((part, index) =>
		index % 2 === 0 ? (
			part
		) : (
			<a href={part} target="_blank" rel="noopener noreferrer" dir="ltr">
				{part}
			</a>
		),
	);
	return <>{parts}</>;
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
			<div>{question.text}</div>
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
