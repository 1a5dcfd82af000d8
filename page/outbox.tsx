// The replies and notes that are not in the history yet: this tab's own, and those of colleagues.
import type { ConversationView } from '../nodes/MemoryInbox/protocol';
import type { Outgoing } from './draft-types';
import { backToBox, draftOf, isUnderWay, removeOutgoing, sendAgain, wasSentHere } from './drafts';
import { Problem, Time } from './parts';
import { ask, setup, useAction } from './server';

const STATES = {
	queued: 'Sending…',
	sending: 'Sending…',
	slow: 'This is taking long. It may still arrive, so do not send it again yet.',
	uncertain:
		'The workflow failed, so this may not have arrived. Its owner sees under Executions in n8n whether it was sent.',
	postponed:
		'The workflow was put to wait, so this may still be sent, and it will not show here. Check with its owner before you send it again.',
	sentButNotStored:
		'This was sent, but could not be added to the history. Do not send it again: keep it as a note.',
};

const OF_A_COLLEAGUE = {
	sending: 'is still being sent.',
	postponed: 'was put to wait by the workflow. It may still be sent, and will not show here.',
	sentButNotStored: 'was sent, but could not be added to the history.',
};

const RETRY_LABELS: Partial<Record<Outgoing['state'], string>> = {
	refused: 'Try again',
	uncertain: 'Send again',
	clash: 'Send anyway',
};

function statusOf({ state, problem, clash }: Outgoing) {
	if (state === 'refused') return problem;
	if (state !== 'clash') return STATES[state];
	return (
		<>
			Not sent yet. <bdi>{clash?.colleague}</bdi>{' '}
			{clash?.reason === 'answered' ? 'has just answered this customer.' : 'has this conversation.'}{' '}
			Sending assigns it to you.
		</>
	);
}

function Own({ chat, outgoing }: { chat: string; outgoing: Outgoing }) {
	const { id, text, state } = outgoing;
	const isStuck = !isUnderWay(outgoing);
	const retry = RETRY_LABELS[state];
	const dismiss = () => {
		removeOutgoing(chat, id);
		// If this fails, colleagues keep the warning, and can dismiss it themselves.
		ask('dismiss', { key: chat, id }).catch(() => {});
	};
	return (
		<li class={isStuck ? 'warning' : 'muted'}>
			<q class="preview" dir="auto">
				{text}
			</q>
			<p role={isStuck ? 'alert' : 'status'}>{statusOf(outgoing)}</p>
			{isStuck && (
				<div class="buttons small">
					{retry && <button onClick={() => sendAgain(chat, outgoing)}>{retry}</button>}
					{state !== 'slow' && <button onClick={() => backToBox(chat, outgoing)}>Edit</button>}
					<button onClick={dismiss}>{state === 'clash' ? 'Discard' : 'Dismiss'}</button>
				</div>
			)}
		</li>
	);
}

export function Outbox({ view }: { view: ConversationView }) {
	const { key, openReplies, failed } = view;
	const { outbox } = draftOf(key);
	const { run, problem } = useAction();
	const dismissButton = (id?: string) =>
		!setup.readOnly && (
			<div class="buttons small">
				<button onClick={() => run(() => ask('dismiss', { key, id }))}>Dismiss</button>
			</div>
		);
	const others = openReplies.filter(({ id }) => !wasSentHere(key, id));
	return (
		<ul class="outbox">
			{failed && outbox.length === 0 && (
				<li class="warning line">
					<p>The workflow failed, so this customer may be without an answer.</p>
					{dismissButton()}
				</li>
			)}
			{others.map(({ id, author, at, delivery }) => (
				<li key={id} class="warning line">
					<p>
						A reply by <bdi>{author}</bdi> from <Time at={at} /> {OF_A_COLLEAGUE[delivery]}
					</p>
					{dismissButton(id)}
				</li>
			))}
			{outbox.map((outgoing) => (
				<Own key={outgoing.id} chat={key} outgoing={outgoing} />
			))}
			{problem && (
				<li>
					<Problem text={problem} />
				</li>
			)}
		</ul>
	);
}
