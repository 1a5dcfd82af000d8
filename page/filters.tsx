import type { Filters } from '../nodes/MemoryInbox/protocol';

interface Props {
	filters: Filters;
	onChange: (filters: Filters) => void;
	author: string;
	waitingCount: string;
	failedCount: number;
}

export function FilterForm({ filters, onChange, author, waitingCount, failedCount }: Props) {
	const change = (changed: Filters) => onChange({ ...filters, ...changed });
	const states = [
		[undefined, 'All'],
		['waiting', `Waiting ${waitingCount}`],
		['failed', `Failed ${failedCount}`],
		['paused', 'With staff'],
		['notPaused', 'With bot'],
	] as const;
	const tabs = states.filter(
		([state]) => state !== 'failed' || failedCount > 0 || filters.state === state,
	);
	const field = (name: 'text' | 'tags' | 'status', label: string) => (
		<input
			type="search"
			aria-label={label}
			placeholder={label}
			dir="auto"
			maxLength={200}
			enterKeyHint="search"
			onChange={({ currentTarget }) => change({ [name]: currentTarget.value.trim() })}
			onInput={({ currentTarget }) => currentTarget.value || change({ [name]: '' })}
		/>
	);
	const assignees = { anyone: undefined, nobody: null, me: author };
	return (
		<div class="filters" role="search">
			{field('text', 'Search names and messages')}
			<div class="tabs">
				{tabs.map(([state, label]) => (
					<button aria-pressed={filters.state === state} onClick={() => change({ state })}>
						{label}
					</button>
				))}
			</div>
			<details>
				<summary>More filters</summary>
				<div class="fields">
					{field('tags', 'Filter by tags')}
					{field('status', 'Filter by status')}
					<select
						aria-label="Filter by assignee"
						onChange={({ currentTarget }) =>
							change({ assignee: assignees[currentTarget.value as keyof typeof assignees] })
						}
					>
						<option value="anyone">Any assignee</option>
						{author && <option value="me">Assigned to me</option>}
						<option value="nobody">Unassigned</option>
					</select>
				</div>
			</details>
		</div>
	);
}
