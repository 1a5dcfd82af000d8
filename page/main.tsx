// The inbox's page. Preact puts every text into the document as text, and nothing here builds markup.
import { render } from 'preact';
import { useEffect, useState } from 'preact/hooks';

import { Conversation } from './conversation';
import { useDrafts } from './drafts';
import './inbox.css';
import { List } from './list';
import { events, setup } from './server';

/**
 * The colleague's name is kept in `window.name` under this prefix. The sandbox allows no storage, but a tab's
 * name outlasts a reload.
 */
const TAB_NAME_PREFIX = 'staff:';

function keyInAddress(): string | undefined {
	try {
		const key: unknown = JSON.parse(decodeURIComponent(location.hash.slice(1)));
		return typeof key === 'string' ? key : undefined;
	} catch {
		return undefined;
	}
}

function Inbox() {
	const [key, setKey] = useState(keyInAddress);
	const [author, setAuthor] = useState(
		window.name.startsWith(TAB_NAME_PREFIX) ? window.name.slice(TAB_NAME_PREFIX.length) : '',
	);
	const [warning, setWarning] = useState<string>();
	const drafts = useDrafts();
	useEffect(() => {
		window.addEventListener('hashchange', () => setKey(keyInAddress()));
		// Each warning is shown once, though every refresh may repeat it.
		const shown = new Set<string>();
		events.addEventListener('warning', (event) => {
			const { detail } = event as CustomEvent<string>;
			if (!shown.has(detail)) setWarning(detail);
			shown.add(detail);
		});
	}, []);
	useEffect(() => void (window.name = TAB_NAME_PREFIX + author), [author]);

	return (
		<div class={key === undefined ? 'inbox' : 'inbox has-open'}>
			<header class="top">
				<h1 dir="auto">{setup.title}</h1>
				{setup.readOnly ? (
					<span class="badge">Read-only</span>
				) : (
					<input
						id="author"
						aria-label="Your name"
						placeholder="Your name"
						autocomplete="name"
						dir="auto"
						maxLength={80}
						value={author}
						onInput={(event) => setAuthor(event.currentTarget.value)}
					/>
				)}
			</header>
			{warning && (
				<p class="warning" role="status">
					{warning} <button onClick={() => setWarning(undefined)}>Dismiss</button>
				</p>
			)}
			<List openKey={key} author={author.trim()} drafts={drafts} />
			{key === undefined ? (
				<main class="chat">
					<p class="empty">Choose a conversation from the list.</p>
				</main>
			) : (
				<Conversation key={key} chat={key} author={author.trim()} drafts={drafts} />
			)}
		</div>
	);
}

render(<Inbox />, document.body.appendChild(document.createElement('div')));
