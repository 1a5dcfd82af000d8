// The in-process store as its sessions grow in number, beside n8n's Simple Memory.
import { ProcessCache } from '#core/storage/in-process/cache';
import { inProcessChatStore } from '#core/storage/in-process/store';
import { openMemory } from '../../scripts/lib/memory.mjs';
import { heapBytes, inARow, interleave, median, time } from '../lib/measure.mjs';
import { fromN8n } from '../lib/peers.mjs';
import { figure, megabytes, ms, report, table } from '../lib/report.mjs';
import { chinese } from '../lib/text.mjs';

const COUNTS = [100, 10_000, 100_000];
const TURNS_EACH = 3;

const chats = inProcessChatStore(new ProcessCache(256 * 2 ** 20), 'workflow');
const { MemoryBufferWindow } = fromN8n(
	'./dist/nodes/memory/MemoryBufferWindow/MemoryBufferWindow.node.js',
);

/** As much of n8n's context as its node needs. */
function contextFor(sessionKey) {
	const parameters = { contextWindowLength: 5, sessionIdType: 'customKey', sessionKey };
	return {
		getNodeParameter: (name) => parameters[name],
		getWorkflow: () => ({ id: 'workflow' }),
		getNode: () => ({ name: 'Memory', typeVersion: 1.4, parameters }),
		addInputData: () => ({ index: 0 }),
		addOutputData() {},
		logAiEvent() {},
	};
}

const TURNS = {
	'This package': (key, input, output) =>
		openMemory(chats, key, { ttlSeconds: 86_400 }).turn(input, output),
	async "n8n's Simple Memory"(key, input, output) {
		const { response } = await MemoryBufferWindow.prototype.supplyData.call(contextFor(key), 0);
		await response.loadMemoryVariables({});
		await response.saveContext({ input }, { output });
	},
};

/** Simple Memory walks all its sessions in each turn. Filling it takes hours unless that is skipped. */
async function withoutWalks(work) {
	const { entries } = Map.prototype;
	Map.prototype.entries = () => [];
	await work().finally(() => (Map.prototype.entries = entries));
}

// Chinese takes two bytes a character on the heap, which is the worst case for the bound.
const texts = () => [chinese(200), chinese(200)];
const rows = Object.keys(TURNS).map((name) => ({ name, took: [], heap: 0 }));
let filled = 0;
for (const count of COUNTS) {
	for (const row of rows) {
		const before = heapBytes();
		const fill = async () => {
			for (let turn = filled * TURNS_EACH; turn < count * TURNS_EACH; turn++) {
				await TURNS[row.name](`s${Math.floor(turn / TURNS_EACH)}`, ...texts());
			}
		};
		await (row === rows[0] ? fill() : withoutWalks(fill));
		row.heap += heapBytes() - before;
	}
	filled = count;
	const contenders = rows.map(({ name }) => {
		let age = 0;
		const sample = () => {
			const given = texts();
			return time(() => TURNS[name](`s${count - 1 - (age++ % 100)}`, ...given));
		};
		return [name, () => inARow(sample)];
	});
	const samples = await interleave(Object.fromEntries(contenders), { rounds: 100, warmUp: 200 });
	for (const row of rows) row.took.push(ms(median(samples[row.name].flat())));
}

report({
	'in process': table(
		['Sessions', ...COUNTS.map(figure), 'Heap at the end'],
		rows.map(({ name, took, heap }) => [name, ...took, megabytes(heap)]),
	),
});
