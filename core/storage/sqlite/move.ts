// Moves the file from where an earlier release kept it. Each step is safe to interrupt and to repeat.
import { existsSync, lstatSync, renameSync, rmdirSync, statSync } from 'node:fs';
import { dirname } from 'node:path';

import { createFile, removeFile } from './create';
import { damaged } from './failures';
import { type Connection, versionOf, withConnection } from './sqlite';

export interface FormerPlace {
	path: string;
	/** The folders that were made for the file, innermost first. */
	folders: string[];
}

/** Added to the version of a file that is being copied, so that earlier releases refuse to write to it. */
const RETIRED = 1000;

function setRetired(connection: Connection, isRetired: boolean): void {
	connection.exec('BEGIN IMMEDIATE');
	const version = (versionOf(connection) % RETIRED) + (isRetired ? RETIRED : 0);
	connection.exec(`PRAGMA user_version = ${version}; COMMIT`);
}

/** Makes a retired file writable in its new place, whether it was copied there or moved by hand. */
export function clearRetiredFlag(connection: Connection): void {
	if (versionOf(connection) > RETIRED) setRetired(connection, false);
}

/** One atomic rename moves the file with its log, and a process that has them open keeps working. */
function tryRenamingFolder(from: string, to: string): boolean {
	try {
		// A relative link would lead somewhere else from its new place.
		if (lstatSync(dirname(from)).isSymbolicLink()) return false;
		renameSync(dirname(from), dirname(to));
		return true;
	} catch {
		// One of the folders is a volume of its own or has other files, or another process was first.
		return false;
	}
}

function copy(from: string, draft: string): void {
	withConnection(from, (connection) => {
		if (versionOf(connection) === 0) throw damaged(from);
		setRetired(connection, true);
		connection.prepare('VACUUM INTO ?').run(draft);
	});
}

export function moveHere(path: string, places: FormerPlace[]): void {
	const from = places.find((place) => existsSync(place.path))?.path;
	if (!from || existsSync(path) || tryRenamingFolder(from, path)) return;
	createFile(path, (draft) => copy(from, draft));
}

function hasOwnData(path: string): boolean {
	const size = statSync(path, { throwIfNoEntry: false })?.size;
	return !!size && withConnection(path, versionOf) < RETIRED;
}

/** Once the file is in its place, removes what is left of it elsewhere. */
export function clearFormerPlaces(places: FormerPlace[]): void {
	for (const { path, folders } of places) {
		try {
			if (hasOwnData(path)) continue;
			removeFile(path);
			for (const folder of folders) if (existsSync(folder)) rmdirSync(folder);
		} catch {
			// A folder that holds something else stays, and the next start tries again.
		}
	}
}
