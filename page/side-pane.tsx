// Beside the conversation: its details and summary, and what is known of its person.
import { useEffect, useRef, useState } from 'preact/hooks';

import type { ConversationView, Person } from '../nodes/MemoryInbox/protocol';
import { Facts } from './facts';
import { download } from './files';
import { Confirmation, linkTo, nameOf, Problem, type Question, Time } from './parts';
import { ask, setup, useAction } from './server';

const LABELS = { name: 'Name', tags: 'Tags', status: 'Status', assignee: 'Assignee' };

type Typed = Partial<Record<keyof typeof LABELS, string>>;

function Details({ view }: { view: ConversationView }) {
	// Only what was typed is saved, so that a colleague's change to another field stays.
	const [typed, setTyped] = useState<Typed>({});
	const { run, isBusy, problem } = useAction();
	const stored = { ...view, tags: view.tags.join(', ') };
	// The tags as they were when typing began, so that only this colleague's own changes are applied.
	const tagsBefore = useRef(view.tags);
	if (typed.tags === undefined) tagsBefore.current = view.tags;
	const save = (event: Event) => {
		event.preventDefault();
		run(() =>
			ask('setDetails', { key: view.key, details: typed, tagsBefore: tagsBefore.current }).then(
				() => setSaved(typed),
			),
		);
	};
	const [saved, setSaved] = useState<Typed>();
	// What was saved stays in the fields until the conversation has been read again.
	useEffect(() => void (saved === typed && setTyped({})), [view]);
	return (
		<form class="details" onSubmit={save}>
			{(Object.keys(LABELS) as Array<keyof Typed>).map((field) => (
				<label key={field}>
					{LABELS[field]}
					<input
						dir="auto"
						readOnly={setup.readOnly}
						value={typed[field] ?? stored[field] ?? ''}
						onInput={({ currentTarget }) => setTyped({ ...typed, [field]: currentTarget.value })}
					/>
				</label>
			))}
			<Problem text={problem} />
			{Object.keys(typed).length > 0 && saved !== typed && (
				<button class="primary" aria-disabled={isBusy}>
					Save details
				</button>
			)}
		</form>
	);
}

function exportName(view: ConversationView): string {
	const name = nameOf(view)
		.replace(/[^\p{L}\p{M}\p{N}@+-]+/gu, ' ')
		.trim();
	return `${[...name].slice(0, 60).join('') || 'export'}.json`;
}

function exportAndEraseQuestions(view: ConversationView): Question[] {
	const { key, userKey } = view;
	const what = userKey === null ? 'conversation' : 'person';
	const whose = (
		<>
			{userKey === null ? 'this conversation with' : 'all conversations, facts and variables of'}{' '}
			<bdi>{nameOf(view)}</bdi>
		</>
	);
	let withNotes = false;
	const exporting = {
		title: `Export this ${what}`,
		text: (
			<>
				<p>This saves a file with {whose}, and the files that they sent. Give it only to them.</p>
				<label class="choice">
					<input
						type="checkbox"
						onChange={({ currentTarget }) => (withNotes = currentTarget.checked)}
					/>
					Include notes, tags, status and assignee, and the bot’s summary and tool calls
				</label>
			</>
		),
		yes: 'Export',
		async work() {
			const data = await ask('export', { key, userKey, withNotes });
			download(exportName(view), JSON.stringify(data, null, 2));
		},
	};
	const erasing = {
		title: `Erase this ${what}`,
		text: <>This erases {whose}. It cannot be undone. n8n’s saved executions are not touched.</>,
		yes: 'Erase',
		isDestructive: true,
		async work() {
			await ask('erase', { key, userKey });
			location.hash = '';
		},
	};
	return setup.canErase ? [exporting, erasing] : [exporting];
}

interface Props {
	view: ConversationView;
	person?: Person;
	/** Whether the pane is open on a narrow screen, where it covers the conversation. */
	isShown: boolean;
	onClose: () => void;
}

export function SidePane({ view, person, isShown, onClose }: Props) {
	const [question, setQuestion] = useState<Question>();
	const closer = useRef<HTMLButtonElement>(null);
	useEffect(() => void (isShown && closer.current?.focus()), [isShown]);
	const others = person?.conversations.filter(({ key }) => key !== view.key) ?? [];
	return (
		<aside class={isShown ? 'side shown' : 'side'} aria-label="About this conversation">
			<button class="side-toggle" ref={closer} onClick={onClose}>
				‹ Back to the conversation
			</button>
			<h3>Details</h3>
			<Details view={view} />
			<p class="muted">
				Session Key <bdi>{view.key}</bdi>
			</p>
			{view.summary && (
				<>
					<h3>Summary</h3>
					<p class="text" dir="auto">
						{view.summary}
					</p>
				</>
			)}
			<h3>Facts</h3>
			{person ? (
				<Facts
					chat={view.key}
					facts={person.facts}
					unread={person.unreadMessages}
					onQuestion={setQuestion}
				/>
			) : (
				<p class="muted">This is a group, or a visitor whom the bot does not know.</p>
			)}
			{others.length > 0 && <h3>Other conversations</h3>}
			<ul class="others">
				{others.map(({ key, lastAt, lastMessage }) => (
					<li key={key}>
						<a href={linkTo(key)}>
							<span class="preview" dir="auto">
								{lastMessage ?? key}
							</span>
							<Time at={lastAt} />
						</a>
					</li>
				))}
			</ul>
			{!setup.readOnly && (
				<div class="buttons">
					{exportAndEraseQuestions(view).map((each) => (
						<button onClick={() => setQuestion(each)}>{each.title}</button>
					))}
				</div>
			)}
			{question && <Confirmation question={question} onClose={() => setQuestion(undefined)} />}
		</aside>
	);
}
