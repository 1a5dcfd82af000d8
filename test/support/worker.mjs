// Another n8n worker, as far as a store can tell. It prints each turn that was acknowledged.
import { OPEN } from '../../scripts/lib/stores.mjs';
import { append } from './entries.mjs';
import { variablesIn } from './variables.mjs';

const { kind, config, place, name, writers, rounds, job } = JSON.parse(process.argv[2]);
const stores = OPEN[kind](config, place);

const jobs = {
	async append(id) {
		await append(stores.chats.session('shared'), [id, id, id, id]);
		console.log(id);
	},
	increment: () =>
		variablesIn(stores.variables.bag('user', 'shared', 60)).increment('total', 0.1, 0),
};

await Promise.all(
	Array.from({ length: writers }, async (_, writer) => {
		for (let round = 0; round < rounds; round++) await jobs[job](`${name}-${writer}-${round}`);
	}),
);
await stores.close();
