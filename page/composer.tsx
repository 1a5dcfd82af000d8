import { useRef } from 'preact/hooks';

import { changeDraft, draftOf } from './drafts';
import { Problem } from './parts';
import { setup } from './server';

interface Props {
	chat: string;
	/** The bot is answering in this conversation. */
	isBotAnswering: boolean;
	/** What to know about this channel before replying. */
	caveat?: string;
	onSend: () => void;
}

export function Composer({ chat, isBotAnswering, caveat, onSend }: Props) {
	const { text, kind } = draftOf(chat);
	const box = useRef<HTMLTextAreaElement>(null);
	const isNote = kind === 'note';
	const isTooLong = text.length > setup.maxTextChars;
	const send = () => {
		box.current?.focus();
		if (!isTooLong) onSend();
	};
	const hint = isNote
		? 'Staff and the bot see a note. The customer does not.'
		: `${isBotAnswering ? 'A reply takes the conversation over. ' : ''}Ctrl+Enter sends.`;
	return (
		<div class={`composer ${kind}`}>
			{caveat && !isNote && <p class="caveat">{caveat}</p>}
			<Problem
				text={isTooLong ? `That is over ${setup.maxTextChars} characters. Shorten it.` : undefined}
			/>
			<div class="tabs">
				{(['reply', 'note'] as const).map((each) => (
					<button aria-pressed={kind === each} onClick={() => changeDraft(chat, { kind: each })}>
						{each === 'note' ? 'Note' : 'Reply'}
					</button>
				))}
			</div>
			<textarea
				ref={box}
				aria-label={isNote ? 'Your note' : 'Your reply'}
				placeholder={isNote ? 'Write a note' : 'Write to the customer'}
				dir="auto"
				rows={3}
				value={text}
				onInput={({ currentTarget }) => changeDraft(chat, { text: currentTarget.value })}
				onKeyDown={({ key, ctrlKey, metaKey }) => key === 'Enter' && (ctrlKey || metaKey) && send()}
			/>
			<span class="muted hint">{hint}</span>
			<button class="primary" aria-disabled={!text.trim()} onClick={send}>
				{isNote ? 'Add note' : 'Send'}
			</button>
		</div>
	);
}
