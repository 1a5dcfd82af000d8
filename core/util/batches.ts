import { paced } from './timing';

/** Works on one item after another, and lets the event loop run in between. */
export async function pacedMap<Item, Result>(
	items: Item[],
	work: (item: Item, index: number) => Result | Promise<Result>,
): Promise<Result[]> {
	const results: Result[] = [];
	for (const item of items) results.push(await paced(() => work(item, results.length)));
	return results;
}

export function sumOf(numbers: Iterable<number>): number {
	return [...numbers].reduce((sum, number) => sum + number, 0);
}

export function groupBy<Item>(items: Item[], nameOf: (item: Item) => string): Map<string, Item[]> {
	const groups = new Map<string, Item[]>();
	for (const item of items) {
		const name = nameOf(item);
		const group = groups.get(name) ?? [];
		group.push(item);
		groups.set(name, group);
	}
	return groups;
}
