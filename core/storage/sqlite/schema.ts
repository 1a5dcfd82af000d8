import { existsSync } from 'node:fs';

import { MemoryError } from '../../util/errors';
import { createFile } from './create';
import { damaged } from './failures';
import { clearFormerPlaces, type FormerPlace, moveHere, clearRetiredFlag } from './move';
import { connect, type Connection, versionOf, withConnection } from './sqlite';

/** Numbered from 1, and only ever added to. `user_version` counts those that a file has had. */
const MIGRATIONS = [
	`
CREATE TABLE records (
  id INTEGER PRIMARY KEY, owner TEXT NOT NULL, kind TEXT NOT NULL, key TEXT NOT NULL,
  expires_at REAL, state TEXT NOT NULL, UNIQUE (owner, kind, key)
);
CREATE INDEX records_expiry ON records (expires_at) WHERE expires_at IS NOT NULL;
CREATE TABLE entries (
  record INTEGER NOT NULL, position INTEGER NOT NULL, raw TEXT NOT NULL, PRIMARY KEY (record, position)
);
CREATE TABLE documents (
  record INTEGER NOT NULL, name TEXT NOT NULL, version TEXT NOT NULL,
  covers INTEGER, irreplaceable INTEGER, expires_at REAL, value BLOB NOT NULL, PRIMARY KEY (record, name)
);
CREATE INDEX documents_expiry ON documents (expires_at) WHERE expires_at IS NOT NULL;
CREATE TABLE listings (
  owner TEXT, key TEXT, directory TEXT, at REAL NOT NULL, PRIMARY KEY (owner, key, directory)
) WITHOUT ROWID;
CREATE INDEX listings_order ON listings (owner, directory, at, key);
CREATE TABLE bags (id TEXT PRIMARY KEY, version TEXT NOT NULL, idle_at REAL NOT NULL);
CREATE INDEX bags_idle ON bags (idle_at);
CREATE TABLE variables (
  bag TEXT NOT NULL, name TEXT NOT NULL, expires_at REAL, data TEXT NOT NULL, file BLOB, PRIMARY KEY (bag, name)
);
CREATE INDEX variables_expiry ON variables (expires_at) WHERE expires_at IS NOT NULL;`,
	'-- Format 4 changes no table. The higher version makes earlier releases refuse the file.',
];

function migrate(connection: Connection): void {
	connection.exec('BEGIN IMMEDIATE');
	for (const sql of MIGRATIONS.slice(versionOf(connection))) connection.exec(sql);
	connection.exec(`PRAGMA user_version = ${MIGRATIONS.length}; COMMIT`);
}

export function checkFormat(connection: Connection, path: string): number {
	const version = versionOf(connection);
	if (version === 0) throw damaged(path);
	if (version <= MIGRATIONS.length) return version;
	throw new MemoryError(
		`${path} was written by a newer version of n8n-nodes-session-memory`,
		'Update the package. Nothing was changed.',
	);
}

export function openFile(path: string, formerPlaces: FormerPlace[]): Connection {
	moveHere(path, formerPlaces);
	if (!existsSync(path)) createFile(path, (draft) => withConnection(draft, migrate));
	const connection = connect(path);
	try {
		clearRetiredFlag(connection);
		if (checkFormat(connection, path) < MIGRATIONS.length) migrate(connection);
		// A commit is with the operating system when it returns, and n8n does not wait for the disk.
		connection.exec('PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON');
		// SQLite's own checkpoints would keep n8n waiting for the disk. checkpoint.ts makes them.
		connection.exec('PRAGMA wal_autocheckpoint = 0');
		clearFormerPlaces(formerPlaces);
		return connection;
	} catch (error) {
		connection.close();
		throw error;
	}
}
