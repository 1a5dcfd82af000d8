// The open conversation: its heading, its messages, the reply box, and the pane beside it.
import { useEffect, useRef, useState } from 'preact/hooks';

import type { ConversationView, ReadActions } from '../nodes/MemoryInbox/protocol';
import { Composer } from './composer';
import { sendDraft } from './drafts';
import { Messages } from './messages';
import { Outbox } from './outbox';
import { Confirmation, Holder, nameOf, type Place, Problem, type Question, Time } from './parts';
import { useRefresh } from './refresh';
import { announceChange, ask, setup, useAction } from './server';
import { SidePane } from './side-pane';

const NO_NAME =
	'Enter your name at the top first, so that colleagues and the bot know who this is.';
/** A pause that ends this late lasts until someone hands back. */
const NEVER = '9999';

const WHATSAPP_WINDOW_MS = 24 * 3_600_000;

type Loaded = ReadActions['conversation']['result'];

/** The time of the customer's last message. Where none is loaded, it was before the oldest that is. */
function lastWrittenAt({ view, transcript }: Loaded): number | undefined {
	const messages = transcript?.messages ?? [];
	const said = [...messages.filter(({ role }) => role === 'user'), ...view.pending];
	const times = said.flatMap(({ at }) => (at ? Date.parse(at) : []));
	if (times.length > 0) return times.reduce((latest, at) => Math.max(latest, at));
	return messages[0]?.at ? Date.parse(messages[0].at) : undefined;
}

function caveatOf(loaded: Loaded): string | undefined {
	const { channel } = loaded.view;
	if (channel === 'webChat')
		return 'This web visitor sees your reply only with their next message, or after a reload.';
	const silence = Date.now() - (lastWrittenAt(loaded) ?? Date.now());
	if (channel === 'whatsApp' && silence > WHATSAPP_WINDOW_MS)
		return 'This customer last wrote over 24 hours ago, so WhatsApp will not deliver a reply until they write again.';
	return undefined;
}

function useConversation({ key, hit }: Place) {
	const [loaded, setLoaded] = useState<Loaded>();
	const latest = useRef(loaded);
	const wantsOlder = useRef(false);
	const error = useRefresh(key, async (isCurrent) => {
		const before = latest.current;
		// A hit is shown with the messages that led up to it.
		const older = wantsOlder.current || (!before && hit !== undefined);
		const known = { from: before?.transcript?.from ?? hit, knownVersion: before?.view.version };
		const fresh = await ask('conversation', { key, older, ...known });
		if (older) wantsOlder.current = false;
		latest.current = { ...fresh, transcript: fresh.transcript ?? before?.transcript };
		if (isCurrent()) setLoaded(latest.current);
	});
	const showOlder = () => {
		wantsOlder.current = true;
		announceChange();
	};
	const isGone = error?.status === 404;
	return { loaded: isGone ? undefined : loaded, problem: error?.message, showOlder };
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

export function Conversation(props: { place: Place; author: string; othersWaiting: number }) {
	const { place, author, othersWaiting } = props;
	const { key } = place;
	const { loaded, problem, showOlder } = useConversation(place);
	const [question, setQuestion] = useState<Question>();
	const [needsName, setNeedsName] = useState(false);
	const [showsSide, setShowsSide] = useState(false);
	const action = useAction();
	const heading = useRef<HTMLHeadingElement>(null);
	useEffect(() => heading.current?.focus(), []);

	const withName = (work: () => void) => () => {
		setNeedsName(!author);
		if (author) work();
		else document.getElementById('author')?.focus();
	};
	const takeOver = withName(() => action.run(() => ask('takeOver', { key, author })));
	const send = withName(() => sendDraft(key, author, loaded && lastWrittenAt(loaded)));
	const handBack = async () => {
		if (!(await ask('handBack', { key })).isUnanswered) return;
		setQuestion({
			title: 'This customer still waits for an answer',
			text: 'If you hand back, they leave the waiting list, and the bot says nothing until they write again.',
			yes: 'Hand back anyway',
			work: () => ask('handBack', { key, isConfirmed: true }),
		});
	};
	const view = loaded?.view;
	const isMine = view?.pausedUntil && view.assignee === author;

	return (
		<>
			<main class={showsSide && loaded ? 'chat covered' : 'chat'}>
				<header>
					<a class="back" href="#" aria-label={`Back to the list (${othersWaiting} more waiting)`}>
						‹{othersWaiting > 0 && <span class="badge waiting">{othersWaiting}</span>}
					</a>
					<div class="title">
						<h2 ref={heading} tabIndex={-1}>
							<bdi>{view ? nameOf(view) : 'Conversation'}</bdi>
						</h2>
						{view && <PauseStatus view={view} />}
					</div>
					{view && (
						<div class="buttons">
							{!setup.readOnly && !isMine && <button onClick={takeOver}>Take over</button>}
							{!setup.readOnly && view.pausedUntil && (
								<button onClick={() => action.run(handBack)}>Hand back</button>
							)}
							<button class="side-toggle" onClick={() => setShowsSide(true)}>
								Details
							</button>
						</div>
					)}
				</header>
				<Problem text={needsName && !author ? NO_NAME : (action.problem ?? problem)} />
				{!loaded && !problem && <p class="empty">Loading…</p>}
				{loaded?.transcript && (
					<Messages
						view={loaded.view}
						transcript={loaded.transcript}
						hit={place.hit}
						onOlder={showOlder}
					/>
				)}
				{view && <Outbox view={view} />}
				{view && !setup.readOnly && (
					<Composer
						chat={key}
						isBotAnswering={!view.pausedUntil}
						caveat={caveatOf(loaded)}
						onSend={send}
					/>
				)}
			</main>
			{question && <Confirmation question={question} onClose={() => setQuestion(undefined)} />}
			{loaded && <SidePane {...loaded} isShown={showsSide} onClose={() => setShowsSide(false)} />}
		</>
	);
}
