// Loads the rows of the list, and keeps all that are shown up to date.
import { useRef, useState } from 'preact/hooks';

import type { Filters, ReadActions, Row } from '../nodes/MemoryInbox/protocol';
import { useRefresh } from './refresh';
import { ask, useAction } from './server';

type Shown = ReadActions['list']['result'] & { subject: string; pages: number };

/** A message that waited at the gate is stored later than the time that it has. */
const STORED_WITHIN_MS = 120_000;

function joined(first: Row[], second: Row[]): Row[] {
	const keys = new Set(first.map(({ key }) => key));
	return [...first, ...second.filter(({ key }) => !keys.has(key))];
}

/** A search reads every message, so it is repeated only on the conversations that have had a new one. */
async function refreshSearch(shown: Shown, filters: Filters): Promise<Shown> {
	const since = shown.readAt - STORED_WITHIN_MS;
	const fresh = await ask('list', { ...filters, since, pages: shown.pages, isRefresh: true });
	// So many are new that the rest of them would be missing between the two.
	if (fresh.nextCursor) return { ...shown, ...fresh };
	const known = shown.conversations.map(({ storedKey, revision }) => ({ storedKey, revision }));
	const reread = await ask('rows', { ...filters, shown: known });
	const older = reread.map((row) => {
		const before = shown.conversations.find(({ storedKey }) => storedKey === row.storedKey);
		return before?.revision === row.revision ? { ...row, mention: before.mention } : row;
	});
	return { ...shown, conversations: joined(fresh.conversations, older), readAt: fresh.readAt };
}

export function useRows(filters: Filters) {
	const subject = JSON.stringify(filters);
	const latest = useRef<Shown>(undefined);
	const [, setShown] = useState<Shown>();
	const show = (shown: Shown) => setShown((latest.current = shown));
	const current = () => (latest.current?.subject === subject ? latest.current : undefined);

	const error = useRefresh(subject, async (isCurrent, isRefresh) => {
		const before = isRefresh ? current() : undefined;
		const pages = before?.pages ?? 1;
		const fresh =
			before && filters.text
				? await refreshSearch(before, filters)
				: { ...(await ask('list', { ...filters, pages, isRefresh })), subject, pages };
		// A page that was added meanwhile must not be taken away again.
		if (isCurrent() && (!before || before === current())) show(fresh);
	});

	const more = useAction({ changesNothing: true });
	const showMore = () =>
		more.run(async () => {
			const before = current();
			if (!before?.nextCursor) return;
			const page = await ask('list', { ...filters, cursor: before.nextCursor });
			const shown = current();
			if (!shown) return;
			const conversations = joined(shown.conversations, page.conversations);
			show({ ...shown, conversations, nextCursor: page.nextCursor, pages: shown.pages + 1 });
		});
	return {
		shown: current(),
		problem: error?.message ?? more.problem,
		isBusy: more.isBusy,
		showMore,
	};
}
