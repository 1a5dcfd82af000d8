import {
	closeSync,
	existsSync,
	fsyncSync,
	mkdirSync,
	openSync,
	renameSync,
	rmSync,
	writeFileSync,
} from 'node:fs';
import { dirname } from 'node:path';

import { withConnection } from './sqlite';

/** Removes an SQLite file, and then what SQLite keeps beside it. */
export function removeFile(path: string): void {
	for (const ending of ['', '-wal', '-shm', '-journal']) rmSync(path + ending, { force: true });
}

function flush(path: string): void {
	const descriptor = openSync(path, 'r+');
	try {
		fsyncSync(descriptor);
	} finally {
		closeSync(descriptor);
	}
}

function publishDraft(path: string, fill: (draft: string) => void): void {
	const draft = `${path}.draft`;
	// A process that was killed may have left one.
	removeFile(draft);
	try {
		writeFileSync(draft, '', { mode: 0o600 });
		fill(draft);
		withConnection(draft, (connection) => connection.exec('PRAGMA journal_mode = WAL'));
		flush(draft);
		renameSync(draft, path);
	} finally {
		removeFile(draft);
	}
}

/**
 * Makes the file, unless another process is first. It gets its name only once it is complete, so an
 * empty one is known to be damaged.
 */
export function createFile(path: string, fill: (draft: string) => void): void {
	mkdirSync(dirname(path), { recursive: true });
	// Without a lock, the rename could overwrite another process's file. SQLite's lock is released when
	// its process dies.
	const lock = `${path}.lock`;
	withConnection(lock, (connection) => {
		connection.exec('PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE');
		if (!existsSync(path)) publishDraft(path, fill);
	});
	try {
		rmSync(lock, { force: true });
	} catch {
		// Windows refuses while another process has it open, and that one then removes it.
	}
}
