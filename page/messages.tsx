import { useLayoutEffect, useRef } from 'preact/hooks';

import type { ConversationView, Transcript } from '../nodes/MemoryInbox/protocol';
import { Time } from './parts';

type Message = Transcript['messages'][number];

const SPEAKERS = { user: 'Customer', assistant: 'Bot', operator: 'Colleague', note: 'Note' };
const NEAR_END_PIXELS = 40;

function isToolWork({ role, toolCalls, mark }: Message): boolean {
	return role === 'tool' || toolCalls !== undefined || mark === 'subAgent';
}

/** Puts consecutive tool messages into one group, and every other message into a group of its own. */
function grouped(messages: Message[]): Array<[Message, ...Message[]]> {
	const groups: Array<[Message, ...Message[]]> = [];
	for (const message of messages) {
		const last = groups.at(-1);
		if (last && isToolWork(last[0]) && isToolWork(message)) last.push(message);
		else groups.push([message]);
	}
	return groups;
}

function ToolWork({ steps }: { steps: Message[] }) {
	const names = new Set(steps.flatMap(({ toolCalls = [] }) => toolCalls.map(({ name }) => name)));
	return (
		<li class="tools">
			<details>
				<summary>
					The bot used <bdi>{[...names].join(', ') || 'a tool'}</bdi>
				</summary>
				{steps.map(({ id, role, text, toolCalls = [] }) => (
					<div key={id}>
						{text && <pre dir="auto">{role === 'tool' ? `Result: ${text}` : text}</pre>}
						{toolCalls.map(({ name, args }) => (
							<pre>{`${name} ${JSON.stringify(args)}`}</pre>
						))}
					</div>
				))}
			</details>
		</li>
	);
}

interface BubbleProps extends Pick<Message, 'text' | 'at'> {
	role: keyof typeof SPEAKERS;
	author?: string | null;
	remark?: string;
}

/** The role stands outside the text and before any name, so that neither can pass for another speaker. */
function Bubble({ role, author, text, at, remark }: BubbleProps) {
	return (
		<li class={`message ${role}`}>
			<p class="speaker">
				<b>{SPEAKERS[role]}</b> {author && <bdi>{author}</bdi>} <Time at={at} /> {remark}
			</p>
			<p class="text" dir="auto">
				{text}
			</p>
		</li>
	);
}

function remarkOn({ mark, forgotten, delivery }: Message): string | undefined {
	if (delivery === 'uncertain') return '· may not have arrived';
	if (mark === 'interrupted') return '· did not finish';
	return forgotten && '· forgotten by the bot';
}

interface Props {
	view: ConversationView;
	transcript: Transcript;
	onOlder: () => void;
}

export function Messages({ view, transcript, onOlder }: Props) {
	const { messages, from, hasOlder } = transcript;
	const box = useRef<HTMLDivElement>(null);
	const last = useRef({ from, height: 0, isAtEnd: true }).current;
	// Scrolls to a new message only if the reader is at the end, and keeps the position when older messages are
	// loaded.
	useLayoutEffect(() => {
		const element = box.current;
		if (!element) return;
		if (from !== last.from) element.scrollTop += element.scrollHeight - last.height;
		else if (last.isAtEnd) element.scrollTop = element.scrollHeight;
		Object.assign(last, { from, height: element.scrollHeight });
	}, [transcript, view.pending.length, view.runWaitingSince]);
	const noteScroll = () => {
		const { scrollHeight: height = 0, scrollTop = 0, clientHeight = 0 } = box.current ?? {};
		Object.assign(last, { height, isAtEnd: height - scrollTop - clientHeight < NEAR_END_PIXELS });
	};

	return (
		<div
			class="messages"
			ref={box}
			onScroll={noteScroll}
			tabIndex={0}
			role="log"
			aria-label="Messages"
		>
			{hasOlder && (
				<button class="more" onClick={onOlder}>
					Show older messages
				</button>
			)}
			<ol>
				{grouped(messages).map((group) => {
					const [message] = group;
					const { id, role, author } = message;
					if (role === 'tool' || isToolWork(message)) return <ToolWork key={id} steps={group} />;
					const name = author === view.userKey ? null : author;
					return (
						<Bubble key={id} {...message} role={role} author={name} remark={remarkOn(message)} />
					);
				})}
				{view.pending.map((said) => (
					<Bubble {...said} role="user" remark="· just arrived" />
				))}
			</ol>
			{messages.length + view.pending.length === 0 && <p class="empty">No messages yet.</p>}
			{view.runWaitingSince && (
				<p class="warning">
					The bot’s run has been waiting since <Time at={view.runWaitingSince} />, as for an
					approval. Its messages appear once it goes on.
				</p>
			)}
		</div>
	);
}
