import type { Draft } from './drafts';
import { Problem } from './parts';
import { setup } from './server';

interface Props {
	draft: Draft;
	/** The bot is answering in this conversation. */
	isBotAnswering: boolean;
	onChange: (changed: Partial<Draft>) => void;
	onSend: () => void;
}

export function Composer({ draft, isBotAnswering, onChange, onSend }: Props) {
	const { text, kind, isSending, problem } = draft;
	const isNote = kind === 'note';
	const isTooLong = text.length > setup.maxTextChars;
	const send = () => isTooLong || onSend();
	const hint = isNote
		? 'Staff and the bot see a note. The customer does not.'
		: `${isBotAnswering ? 'A reply takes the conversation over. ' : ''}Ctrl+Enter sends.`;
	return (
		<div class={`composer ${kind}`}>
			<div class="tabs">
				{(['reply', 'note'] as const).map((each) => (
					<button
						aria-pressed={kind === each}
						disabled={isSending}
						onClick={() => onChange({ kind: each })}
					>
						{each === 'note' ? 'Note' : 'Reply'}
					</button>
				))}
			</div>
			<textarea
				aria-label={isNote ? 'Your note' : 'Your reply'}
				placeholder={isNote ? 'Write a note' : 'Write to the customer'}
				dir="auto"
				rows={3}
				value={text}
				readOnly={isSending}
				onInput={({ currentTarget }) => onChange({ text: currentTarget.value, id: undefined })}
				onKeyDown={({ key, ctrlKey, metaKey }) => key === 'Enter' && (ctrlKey || metaKey) && send()}
			/>
			<Problem
				text={isTooLong ? `That is over ${setup.maxTextChars} characters. Shorten it.` : problem}
			/>
			<div class="line">
				<span class="muted">{hint}</span>
				<button class="primary" aria-disabled={isSending === true || !text.trim()} onClick={send}>
					{isSending ? 'Sending…' : isNote ? 'Add note' : 'Send'}
				</button>
			</div>
		</div>
	);
}
