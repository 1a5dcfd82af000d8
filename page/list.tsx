// The list of conversations, with the waiting and the failed ones on top.
import { useState } from 'preact/hooks';

import type { Filters, Row } from '../nodes/MemoryInbox/protocol';
import { draftOf, isUnderWay } from './drafts';
import { FilterForm } from './filters';
import { Holder, linkTo, nameOf, Problem, Time } from './parts';
import { useRows } from './rows';
import type { Waiting } from './waiting';

function ListRow({ row, isOpen }: { row: Row; isOpen: boolean }) {
	const { text, outbox } = draftOf(row.key);
	const isStuck = !outbox.every(isUnderWay);
	return (
		<li>
			<a href={linkTo(row.key, row.mention?.position)} aria-current={isOpen}>
				<span class="line">
					<bdi class="name">{nameOf(row)}</bdi>
					<Time at={row.lastAt} />
				</span>
				<span class="preview" dir="auto">
					{row.mention?.excerpt ?? row.question ?? row.lastMessage}
				</span>
				<span class="badges">
					<Holder conversation={row} />
					{isStuck && <span class="badge failed">Check your reply</span>}
					{!isStuck && text && !isOpen && <span class="badge">Draft</span>}
					{row.status && <bdi class="badge">{row.status}</bdi>}
					{row.tags.map((tag) => (
						<bdi class="badge tag" key={tag}>
							{tag}
						</bdi>
					))}
				</span>
			</a>
		</li>
	);
}

function moveFocus(event: KeyboardEvent) {
	const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
	const links = [...document.querySelectorAll<HTMLElement>('.rows a')];
	const next = step && links[links.indexOf(event.target as HTMLElement) + step];
	if (!next) return;
	event.preventDefault();
	next.focus();
}

export function List(props: { openKey: string | undefined; author: string; waiting: Waiting }) {
	const { openKey, author, waiting } = props;
	const [filters, setFilters] = useState<Filters>({});
	const { shown, problem, isBusy, showMore } = useRows(filters);
	const isFiltered = Object.values(filters).some((value) => value !== undefined && value !== '');
	const listed = shown?.conversations ?? [];
	const first = isFiltered
		? listed.filter((row) => row.waitingSince !== null || row.failed)
		: waiting.rows;
	const rows = [...first, ...listed.filter(({ key }) => !first.some((row) => row.key === key))];

	return (
		<nav class="list" aria-label="Conversations">
			<FilterForm
				filters={filters}
				onChange={setFilters}
				author={author}
				waitingCount={waiting.count}
				failedCount={waiting.failedCount}
			/>
			<Problem text={problem} />
			<div class="rows" onKeyDown={moveFocus}>
				<ul>
					{rows.map((row) => (
						<ListRow key={row.key} row={row} isOpen={row.key === openKey} />
					))}
				</ul>
				{!shown && !problem && <p class="empty">Loading…</p>}
				{shown && rows.length === 0 && (
					<p class="empty">
						{!isFiltered
							? 'No conversations yet. They appear here as customers write. If the bot has some, its owner must connect the bot’s own memory node to the inbox.'
							: shown.nextCursor
								? 'Nothing found so far. Older conversations may have it.'
								: 'Nothing matches. Change the search or the filters.'}
					</p>
				)}
				{shown?.nextCursor && (
					<button class="more" aria-disabled={isBusy} onClick={showMore}>
						{isBusy ? 'Loading…' : isFiltered ? 'Look further' : 'Show more'}
					</button>
				)}
			</div>
		</nav>
	);
}
