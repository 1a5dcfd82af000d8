// The list of conversations, with the waiting and the failed ones on top.
import { useEffect, useState } from 'preact/hooks';

import type { Filters, ReadActions, Overview } from '../nodes/MemoryInbox/protocol';
import type { Drafts } from './drafts';
import { FilterForm } from './filters';
import { Holder, linkTo, nameOf, Problem, Time } from './parts';
import { ask, events, problemOf, setup, useRefresh } from './server';

interface Shown {
	subject: string;
	conversations: Overview[];
	nextCursor: string | null;
	/** More than the first page has been loaded. */
	isPaged?: boolean;
}

/**
 * A refresh loads only the first page. Rows from later pages, or that have dropped off the first, are kept
 * below it.
 */
function mergeRefresh(shown: Shown | undefined, fresh: Shown, { state }: Filters): Shown {
	const last = fresh.conversations.at(-1);
	if (shown?.subject !== fresh.subject || !shown.isPaged || !fresh.nextCursor) return fresh;
	const keys = new Set(fresh.conversations.map(({ key }) => key));
	const isFurther = ({ lastAt, waitingSince }: Overview) =>
		state === 'waiting'
			? (waitingSince ?? '') >= (last?.waitingSince ?? '')
			: !last || (lastAt ?? '') <= (last.lastAt ?? '');
	const further = shown.conversations.filter((row) => !keys.has(row.key) && isFurther(row));
	return { ...shown, conversations: [...fresh.conversations, ...further] };
}

function useConversations(filters: Filters) {
	const subject = JSON.stringify(filters);
	const [shown, setShown] = useState<Shown>();
	const [more, setMore] = useState<{ isBusy?: boolean; problem?: string }>({});
	// A search reads every message, which is too much to repeat every few seconds.
	const polling = filters.text ? 'once' : 'whileSeen';
	const error = useRefresh(
		subject,
		async (isCurrent, isRefresh) => {
			const fresh = { subject, ...(await ask('list', { ...filters, isRefresh })) };
			if (isCurrent()) setShown((before) => mergeRefresh(before, fresh, filters));
		},
		polling,
	);
	useEffect(() => {
		// The erased conversations may be on any page, so the whole list is loaded again.
		events.addEventListener('erased', () => setShown(undefined));
	}, []);
	const current = shown?.subject === subject ? shown : undefined;

	async function showMore() {
		if (more.isBusy || !current?.nextCursor) return;
		setMore({ isBusy: true });
		try {
			const page = await ask('list', { ...filters, cursor: current.nextCursor });
			setShown((before) => {
				if (before?.subject !== subject) return before;
				const keys = new Set(before.conversations.map(({ key }) => key));
				const added = page.conversations.filter(({ key }) => !keys.has(key));
				const conversations = [...before.conversations, ...added];
				return { subject, conversations, nextCursor: page.nextCursor, isPaged: true };
			});
			setMore({});
		} catch (failure) {
			setMore({ problem: problemOf(failure) });
		}
	}
	return { shown: current, problem: error?.message ?? more.problem, isBusy: more.isBusy, showMore };
}

function useWaiting() {
	const [waiting, setWaiting] = useState<ReadActions['waiting']['result']>();
	// This polls even in the background, because the tab's title shows how many conversations are waiting.
	useRefresh(
		'',
		async (_isCurrent, isRefresh) => setWaiting(await ask('waiting', { isRefresh })),
		'always',
	);
	const count = `${waiting?.conversations.length ?? 0}${waiting?.hasMore ? '+' : ''}`;
	const { conversations = [], failed = [], hasMore } = waiting ?? {};
	const onlyFailed = failed.filter(({ key }) => !conversations.some((row) => row.key === key));
	const needingStaff = [...conversations, ...onlyFailed];
	const total = `${needingStaff.length}${hasMore ? '+' : ''}`;
	useEffect(() => {
		document.title = total === '0' ? setup.title : `(${total}) ${setup.title}`;
	}, [total]);
	return { waiting: needingStaff, count, failedCount: failed.length };
}

function Row({ row, isOpen, drafts }: { row: Overview; isOpen: boolean; drafts: Drafts }) {
	const { text, problem } = drafts.of(row.key);
	return (
		<li>
			<a href={linkTo(row.key)} aria-current={isOpen}>
				<span class="line">
					<bdi class="name">{nameOf(row)}</bdi>
					<Time at={row.lastAt} />
				</span>
				<span class="preview" dir="auto">
					{row.lastMessage}
				</span>
				<span class="badges">
					<Holder conversation={row} />
					{problem && <span class="badge failed">Check your reply</span>}
					{!problem && text && !isOpen && <span class="badge">Draft</span>}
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

export function List(props: { openKey: string | undefined; author: string; drafts: Drafts }) {
	const { openKey, author, drafts } = props;
	const [filters, setFilters] = useState<Filters>({});
	const { shown, problem, isBusy, showMore } = useConversations(filters);
	const { waiting, count, failedCount } = useWaiting();
	const isFiltered = Object.values(filters).some((value) => value !== undefined && value !== '');
	const listed = shown?.conversations ?? [];
	const first = isFiltered ? listed.filter(({ waitingSince }) => waitingSince) : waiting;
	const rows = [...first, ...listed.filter(({ key }) => !first.some((row) => row.key === key))];

	return (
		<nav class="list" aria-label="Conversations">
			<FilterForm
				filters={filters}
				onChange={setFilters}
				author={author}
				waitingCount={count}
				failedCount={failedCount}
			/>
			<Problem text={problem} />
			<div class="rows" onKeyDown={moveFocus}>
				<ul>
					{rows.map((row) => (
						<Row key={row.key} row={row} isOpen={row.key === openKey} drafts={drafts} />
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
					<button class="more" aria-disabled={isBusy} onClick={() => void showMore()}>
						{isBusy ? 'Loading…' : isFiltered ? 'Look further' : 'Show more'}
					</button>
				)}
			</div>
		</nav>
	);
}
