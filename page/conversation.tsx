// The open conversation: its heading, its messages, the reply box, and the pane beside it.
import { useEffect, useRef, useState } from 'preact/hooks';

import type { ConversationView, ReadActions } from '../nodes/MemoryInbox/protocol';
import { Composer } from './composer';
import type { Drafts } from './drafts';
import { Messages } from './messages';
import { Holder, nameOf, Problem, Time } from './parts';
import { announceChange, ask, setup, useAction, useRefresh } from './server';
import { SidePane } from './side-pane';

const NO_NAME =
	'Enter your name at the top first, so that colleagues and the bot know who this is.';
/** A pause that ends this late lasts until someone hands back. */
const NEVER = '9999';

function useConversation(key: string) {
	const [loaded, setLoaded] = useState<ReadActions['conversation']['result']>();
	const latest = useRef(loaded);
	const wantsOlder = useRef(false);
	const error = useRefresh(key, async (isCurrent) => {
		const before = latest.current;
		const older = wantsOlder.current;
		const known = { from: before?.transcript?.from, knownVersion: before?.view.version };
		const fresh = await ask('conversation', { key, older, ...known });
		if (older) wantsOlder.current = false;
		latest.current = { ...fresh, transcript: fresh.transcript ?? before?.transcript };
		if (isCurrent()) setLoaded(latest.current);
	});
	const showOlder = () => {
		wantsOlder.current = true;
		announceChange();
	};
	return { loaded: error?.status === 404 ? undefined : loaded, problem: error?.message, showOlder };
}

function PauseStatus({ view }: { view: ConversationView }) {
	const { pausedUntil } = view;
	return (
		<span class="badges">
			<Holder conversation={view} />
			{pausedUntil && pausedUntil < NEVER && (
				<span class="muted">
					The bot is back at <Time at={pausedUntil} />
				</span>
			)}
		</span>
	);
}

export function Conversation(props: { chat: string; author: string; drafts: Drafts }) {
	const { chat: key, author, drafts } = props;
	const { loaded, problem, showOlder } = useConversation(key);
	const [showsSide, setShowsSide] = useState(false);
	const action = useAction();
	const heading = useRef<HTMLHeadingElement>(null);
	useEffect(() => heading.current?.focus(), []);

	const lacksName = () => {
		if (!author) document.getElementById('author')?.focus();
		return !author;
	};
	const takeOver = () =>
		action.run(() =>
			lacksName() ? Promise.reject(new Error(NO_NAME)) : ask('takeOver', { key, author }),
		);
	const send = () =>
		lacksName() ? drafts.change(key, { problem: NO_NAME }) : void drafts.send(key, author);
	const view = loaded?.view;
	const isMine = view?.pausedUntil && view.assignee === author;

	return (
		<>
			<main class={showsSide && loaded ? 'chat covered' : 'chat'}>
				<header>
					<a class="back" href="#" aria-label="Back to the list">
						‹
					</a>
					<div class="title">
						<h2 ref={heading} tabIndex={-1}>
							<bdi>{view ? nameOf(view) : key}</bdi>
						</h2>
						{view && <PauseStatus view={view} />}
					</div>
					{view && (
						<div class="buttons">
							{!setup.readOnly && !isMine && <button onClick={takeOver}>Take over</button>}
							{!setup.readOnly && view.pausedUntil && (
								<button onClick={() => action.run(() => ask('handBack', { key }))}>
									Hand back
								</button>
							)}
							<button class="side-toggle" onClick={() => setShowsSide(true)}>
								Details
							</button>
						</div>
					)}
				</header>
				<Problem text={action.problem ?? problem} />
				{!loaded && !problem && <p class="empty">Loading…</p>}
				{loaded?.transcript && (
					<Messages view={loaded.view} transcript={loaded.transcript} onOlder={showOlder} />
				)}
				{view && !setup.readOnly && (
					<Composer
						draft={drafts.of(key)}
						isBotAnswering={!view.pausedUntil}
						onChange={(changed) => drafts.change(key, changed)}
						onSend={send}
					/>
				)}
			</main>
			{loaded && <SidePane {...loaded} isShown={showsSide} onClose={() => setShowsSide(false)} />}
		</>
	);
}
