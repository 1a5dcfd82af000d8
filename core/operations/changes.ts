// Tells the inbox, in one call to the store, whether anything that it shows may have changed. Messages, pauses
// and failures all show in a directory, so the bot has nothing more to write for this.
import { hash } from 'node:crypto';

import { openDirectoryName } from '../features/gate/failure';
import { directoryName } from '../features/hand-off/paused-lists';
import { activeDirectory, type StoreScope } from '../scope/scope';

/** A directory with one entry, which names no conversation. Its time is that of the last change by staff or a workflow. */
export const INBOX_DIRECTORY = 'inbox ';

const COMPARED = 30;

function inboxDirectory({ namespace }: StoreScope): string {
	return INBOX_DIRECTORY + JSON.stringify(namespace);
}

/** For what shows in no other directory, such as a new tag. The change stands even if this fails. */
export async function noteInboxChange(scope: StoreScope): Promise<void> {
	const entry = { storedKey: '', at: Math.round(scope.now()) };
	await scope.store
		.directory(inboxDirectory(scope))
		.raise([entry])
		.catch(() => {});
}

/** Differs after a message, a pause, a failure, or a change in the inbox. */
export async function changeMark(scope: StoreScope): Promise<string> {
	const { store, namespace } = scope;
	const directories = [
		activeDirectory(namespace),
		directoryName('paused', namespace),
		directoryName('waiting', namespace),
		openDirectoryName(scope),
		inboxDirectory(scope),
	];
	return hash('sha1', JSON.stringify(await store.latestIn(directories, COMPARED)));
}
