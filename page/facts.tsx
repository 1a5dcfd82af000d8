import { useEffect, useRef, useState } from 'preact/hooks';

import type { Person } from '../nodes/MemoryInbox/protocol';
import { linkTo, Problem, type Question, Time } from './parts';
import { ask, setup, useAction } from './server';

type Fact = Person['facts'][number];

interface Props {
	chat: string;
	onQuestion: (question: Question) => void;
}

const SET_BY: Record<string, string> = { owner: 'Set by staff', agent: 'Noted by the bot' };

/** Corrects a fact, or without one adds a new fact. */
function FactForm({ chat, fact, onDone }: { chat: string; fact?: Fact; onDone: () => void }) {
	const [text, setText] = useState(fact?.text ?? '');
	const { run, problem } = useAction();
	const input = useRef<HTMLInputElement>(null);
	useEffect(() => input.current?.focus(), []);
	const save = (event: Event) => {
		event.preventDefault();
		run(() => ask('setFact', { key: chat, id: fact?.id, text }).then(onDone));
	};
	return (
		<form onSubmit={save}>
			<input
				ref={input}
				aria-label="The fact"
				dir="auto"
				value={text}
				onInput={({ currentTarget }) => setText(currentTarget.value)}
			/>
			<Problem text={problem} />
			<div class="buttons">
				<button class="primary">Save fact</button>
				<button type="button" onClick={onDone}>
					Cancel
				</button>
			</div>
		</form>
	);
}

function FactItem({ chat, fact, onQuestion }: Props & { fact: Fact }) {
	const [isEditing, setIsEditing] = useState(false);
	if (isEditing) return <FactForm chat={chat} fact={fact} onDone={() => setIsEditing(false)} />;
	const deleting = {
		title: 'Delete this fact',
		text: (
			<>
				The bot forgets “<bdi>{fact.text}</bdi>”, and every message that repeats it.
			</>
		),
		yes: 'Delete',
		isDestructive: true,
		work: () => ask('deleteFact', { key: chat, id: fact.id }),
	};
	return (
		<>
			<p dir="auto">{fact.text}</p>
			{fact.setBy && (
				<p class="muted">
					{SET_BY[fact.setBy]}, <Time at={fact.at} />
				</p>
			)}
			{fact.sources.map(({ key, quote, at }) => (
				<a class="muted" href={linkTo(key)}>
					{quote && <q dir="auto">{quote}</q>} <Time at={at} />
				</a>
			))}
			{!setup.readOnly && (
				<div class="buttons small">
					<button onClick={() => setIsEditing(true)}>Correct</button>
					<button onClick={() => onQuestion(deleting)}>Delete</button>
				</div>
			)}
		</>
	);
}

function Unread({ count }: { count: number }) {
	const messages = count === 1 ? '1 message is' : `${count} messages are`;
	return count > 0 ? <p class="muted">{messages} waiting to be read for facts.</p> : null;
}

export function Facts({ facts, unread, ...props }: Props & { facts: Fact[]; unread: number }) {
	const [isAdding, setIsAdding] = useState(false);
	return (
		<>
			{facts.length === 0 && unread === 0 && <p class="muted">The bot has noted none.</p>}
			<ul class="facts">
				{facts.map((fact) => (
					<li key={fact.id}>
						<FactItem fact={fact} {...props} />
					</li>
				))}
			</ul>
			<Unread count={unread} />
			{isAdding && <FactForm chat={props.chat} onDone={() => setIsAdding(false)} />}
			{!isAdding && !setup.readOnly && (
				<div class="buttons small">
					<button onClick={() => setIsAdding(true)}>Add a fact</button>
				</div>
			)}
		</>
	);
}
