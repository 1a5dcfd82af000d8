// Reads a directory in pages.
import type { Listed, Pages } from './contract';

const PAGE = 100;

type Range = { after?: Listed; since?: number };

export async function* listedIn(directory: Pages, range: Range) {
	for (let { after } = range; ;) {
		const page = await directory.page({ after, since: range.since, limit: PAGE });
		yield* page;
		if (page.length < PAGE) return;
		after = page.at(-1);
	}
}

/** Every conversation of a directory, for a job that does not mind meeting one twice. */
export async function allIn(directory: Pages, range: Range = {}): Promise<Listed[]> {
	const all: Listed[] = [];
	for await (const listed of listedIn(directory, range)) all.push(listed);
	return all;
}
