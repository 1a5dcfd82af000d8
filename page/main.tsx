// The inbox's page. Preact puts every text into the document as text, and nothing here builds markup.
import { render } from 'preact';
import { useEffect, useState } from 'preact/hooks';

import { Conversation } from './conversation';
import { useDrafts } from './drafts';
import './inbox.css';
import { List } from './list';
import { linkTo, placeInAddress } from './parts';
import { watchForChanges } from './refresh';
import { events, setup } from './server';
import { keepInTab, tabState } from './tab-state';
import { allowSound, chime, useWaiting } from './waiting';

/** A screen lower than this has a keyboard open, or lies on its side. */
const LOW_PIXELS = 500;

/** Safari's keyboard covers the page instead of resizing it, so the page follows the part that is visible. */
function fitToViewport(): void {
	if (!visualViewport || visualViewport.scale > 1.01) return;
	const { style, classList } = document.documentElement;
	style.setProperty('--height', `${visualViewport.height}px`);
	classList.toggle('low', visualViewport.height < LOW_PIXELS);
	window.scrollTo(0, 0);
}

function Inbox() {
	const [place, setPlace] = useState(placeInAddress);
	const [author, setAuthor] = useState(tabState.author);
	const [hasSound, setHasSound] = useState(tabState.hasSound);
	const [warning, setWarning] = useState<string>();
	const waiting = useWaiting(hasSound);
	useDrafts();
	useEffect(() => {
		window.addEventListener('hashchange', () => setPlace(placeInAddress()));
		// Each warning is shown once, though every refresh may repeat it.
		const shown = new Set<string>();
		events.addEventListener('warning', (event) => {
			const { detail } = event as CustomEvent<string>;
			if (!shown.has(detail)) setWarning(detail);
			shown.add(detail);
		});
	}, []);
	useEffect(() => keepInTab({ author, hasSound }), [author, hasSound]);
	const toggleSound = () => {
		if (!hasSound) chime();
		setHasSound(!hasSound);
	};
	const key = place?.key;

	return (
		<div
			class={key === undefined ? 'inbox' : 'inbox has-open'}
			onClick={hasSound ? allowSound : undefined}
		>
			<header class="top">
				<h1 dir="auto">{setup.title}</h1>
				<button
					class="sound"
					title="Plays a sound when someone begins to wait"
					onClick={toggleSound}
				>
					{hasSound ? 'Sound on' : 'Sound off'}
				</button>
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
			<List openKey={key} author={author.trim()} waiting={waiting} />
			{!place ? (
				<main class="chat">
					<p class="empty">Choose a conversation from the list.</p>
				</main>
			) : (
				<Conversation
					key={linkTo(place.key, place.hit)}
					place={place}
					author={author.trim()}
					othersWaiting={waiting.rows.filter((row) => row.key !== key).length}
				/>
			)}
		</div>
	);
}

visualViewport?.addEventListener('resize', fitToViewport);
fitToViewport();
void watchForChanges();
render(<Inbox />, document.body.appendChild(document.createElement('div')));
