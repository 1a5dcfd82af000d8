// Whether the model is given the IDs that a recorded agent went on to pass to its tools.
import { freshStore, openMemory } from '../../scripts/lib/memory.mjs';
import { append } from '../../scripts/lib/turns.mjs';
import { textOf, tokensOf } from '../../scripts/lib/validity.mjs';
import { sum } from './measure.mjs';
import { figure, table } from './report.mjs';

/** τ-bench's IDs: users and payment methods, flights, and reservations. */
const ID = /^(?:[a-z]+(?:_[a-z]+)*_\d{3,}|(?=.*[A-Z])[A-Z\d]{6})$/;

function idsIn(value) {
	if (typeof value === 'string') return ID.test(value) ? [value] : [];
	return typeof value === 'object' && value ? Object.values(value).flatMap(idsIn) : [];
}

/** Each turn that used an ID which only an earlier turn could have given it, with the messages before it. */
function turnsWithNeeds(run) {
	const starts = run.flatMap(({ role }, index) => (role === 'user' ? index : []));
	return starts.flatMap((start, turn) => {
		const history = run.slice(0, start);
		const earlier = JSON.stringify(history);
		const needed = new Set();
		let seenInTurn = '';
		for (const { role, content, tool_calls: calls = [] } of run.slice(start, starts[turn + 1])) {
			if (role !== 'assistant') seenInTurn += content;
			for (const id of calls.flatMap((call) => idsIn(JSON.parse(call.function.arguments))))
				if (earlier.includes(id) && !seenInTurn.includes(id)) needed.add(id);
		}
		return needed.size > 0 ? { history, needed: [...needed] } : [];
	});
}

const ours = (options) => async (history) => {
	const chats = freshStore();
	await append(
		chats,
		'key',
		history.map(({ role, ...fields }) => ({ type: role, ...fields })),
	);
	return await openMemory(chats, 'key', options).load();
};

/** n8n's window is the last ten messages. It is given all tool rounds here, though Agent 3 stores only the last. */
const n8nWindow = async (history) =>
	history.slice(-10).map(({ content, tool_calls }) => ({ content: content ?? '', tool_calls }));

const MEMORIES = {
	"n8n's window of 5": n8nWindow,
	'A window of 5, the default': ours({}),
	'The same, within 2,000 tokens': ours({ maxTokens: 2000 }),
	'A window of 50 within 2,000 tokens': ours({ turns: 50, maxTokens: 2000 }),
};

export async function neededIdsTable(agentRuns) {
	const turns = agentRuns.flatMap(turnsWithNeeds);
	const rows = [];
	for (const [name, load] of Object.entries(MEMORIES)) {
		let served = 0;
		const sizes = [];
		for (const { history, needed } of turns) {
			const view = await load(history);
			const given = view
				.map((message) => textOf(message) + JSON.stringify(message.tool_calls ?? ''))
				.join();
			if (needed.every((id) => given.includes(id))) served++;
			sizes.push(tokensOf(view));
		}
		rows.push([
			name,
			`${figure((served / turns.length) * 100)}%`,
			figure(sum(sizes) / turns.length),
		]);
	}
	return table([`${turns.length} turns`, 'Given every ID', 'Tokens, mean'], rows);
}
