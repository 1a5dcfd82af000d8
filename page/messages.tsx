import { Fragment } from 'preact';

import type { ConversationView, Transcript } from '../nodes/MemoryInbox/protocol';
import { Attachment } from './files';
import { dayOf, Linked, Time } from './parts';
import { useScrolling } from './scrolling';

type Message = Transcript['messages'][number];

const SPEAKERS = { user: 'Customer', assistant: 'Bot', operator: 'Colleague', note: 'Note' };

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

function ToolWork({ steps, isHit }: { steps: Message[]; isHit: boolean }) {
	const names = new Set(steps.flatMap(({ toolCalls = [] }) => toolCalls.map(({ name }) => name)));
	return (
		<li class={isHit ? 'tools hit' : 'tools'}>
			<details open={isHit || undefined}>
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

interface BubbleProps extends Pick<Message, 'text' | 'at' | 'files'> {
	chat: string;
	isHit?: boolean;
	role: keyof typeof SPEAKERS;
	author?: string | null;
	remark?: string;
}

/** The role stands outside the text and before any name, so that neither can pass for another speaker. */
function Bubble({ chat, role, author, text, at, files = [], remark, isHit }: BubbleProps) {
	return (
		<li class={`message ${role}${isHit ? ' hit' : ''}`}>
			<p class="speaker">
				<b>{SPEAKERS[role]}</b> {author && <bdi>{author}</bdi>} <Time at={at} hidesDate /> {remark}
			</p>
			{(text || files.length === 0) && (
				<p class="text" dir="auto">
					<Linked text={text} />
				</p>
			)}
			{files.map((file) => (
				<Attachment key={file.id} chat={chat} file={file} />
			))}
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
	/** The position of the message that a search has found. */
	hit?: string;
	onOlder: () => void;
}

export function Messages({ view, transcript, hit, onOlder }: Props) {
	const { messages, from, hasOlder } = transcript;
	const newest = `${messages.at(-1)?.id} ${view.pending.length}`;
	const { box, onScroll, hasUnseen, toEnd } = useScrolling(from, newest, hit);
	let lastDay: string | undefined;
	const dayLine = (at: string | null) => {
		if (!at || dayOf(at) === lastDay) return null;
		lastDay = dayOf(at);
		return <li class="day">{lastDay}</li>;
	};

	return (
		<div
			class="messages"
			ref={box}
			onScroll={onScroll}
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
					const isHit = group.some((each) => each.id.startsWith(`${hit}.`));
					const name = author === view.userKey ? null : author;
					return (
						<Fragment key={id}>
							{dayLine(message.at)}
							{role === 'tool' || isToolWork(message) ? (
								<ToolWork steps={group} isHit={isHit} />
							) : (
								<Bubble
									{...message}
									chat={view.key}
									role={role}
									author={name}
									remark={remarkOn(message)}
									isHit={isHit}
								/>
							)}
						</Fragment>
					);
				})}
				{view.pending.map((said) => (
					<>
						{dayLine(said.at)}
						<Bubble {...said} chat={view.key} role="user" remark="· just arrived" />
					</>
				))}
			</ol>
			{messages.length + view.pending.length === 0 && <p class="empty">No messages yet.</p>}
			{view.runWaitingSince && (
				<p class="warning">
					The bot’s run has been waiting since <Time at={view.runWaitingSince} />, as for an
					approval. Its messages appear once it goes on.
				</p>
			)}
			{hasUnseen && (
				<button class="primary unseen" onClick={toEnd}>
					New message ↓
				</button>
			)}
		</div>
	);
}
