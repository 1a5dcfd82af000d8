// Keeps the directories of paused and waiting conversations true, as a list comes across their faults.
import { PAUSED_DIRECTORIES } from '../gate/pause';
import { directoryName, type Listing, putInDirectories } from '../gate/waiting';
import { scopeAt, type StoreScope } from '../scope';
import { type Glance, glanceAt, glancesInBatches } from './overview';
import { allIn } from './walk';

async function putEachInDirectories(scope: StoreScope, glances: Glance[]): Promise<void> {
	for (const { listed, standing } of glances)
		if (standing.paused !== undefined) await putInDirectories(scopeAt(scope, listed.storedKey), {});
}

/** Format 2 had one directory, in order of pausing. This empties it into today's. */
export async function adoptOlderPauses(scope: StoreScope): Promise<void> {
	const older = scope.store.directory(PAUSED_DIRECTORIES + JSON.stringify(scope.namespace));
	for await (const glances of glancesInBatches(scope, await allIn(older))) {
		await putEachInDirectories(scope, glances);
		await older.remove(glances.map(({ listed }) => listed));
	}
}

/** No code runs when a pause ends by itself, so its conversation stays listed until a list meets it. */
export async function mendListings(scope: StoreScope, listing: Listing, glances: Glance[]) {
	const wrong = glances.filter(({ listed, standing }) => standing[listing] !== listed.at);
	const ended = wrong.filter(({ standing }) => standing[listing] === undefined);
	if (ended.length > 0) {
		const sessions = ended.map(({ listed }) => listed);
		await scope.store.directory(directoryName(listing, scope.namespace)).remove(sessions);
		// One of them may have been paused again since it was read.
		const again = await glanceAt(scope, sessions);
		wrong.push(...again);
	}
	const belonging = wrong.filter(({ standing }) => standing[listing] !== undefined);
	await putEachInDirectories(scope, belonging);
}
