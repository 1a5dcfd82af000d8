// A checkpoint copies SQLite's write-ahead log into the file, and waits for the disk.
import { once } from 'node:events';
import { statSync } from 'node:fs';
import { Worker } from 'node:worker_threads';

import { paced } from '../../util/timing';
import type { Sql } from './sqlite';

/** The size at which SQLite would make a checkpoint by itself. */
const FULL_LOG_BYTES = 4_000_000;
/** A shorter log is copied in less time than a thread takes to start. */
const SHORT_LOG_BYTES = 1_000_000;

const CHECKPOINT = 'PRAGMA wal_checkpoint(TRUNCATE)';

// The thread waits briefly for the lock, because other processes' writes could otherwise starve it.
const THREAD = `
const { parentPort, workerData } = require('node:worker_threads');
const connection = new (require('node:sqlite').DatabaseSync)(workerData);
connection.exec('PRAGMA busy_timeout = 100; PRAGMA synchronous = NORMAL');
const outcome = connection.prepare('${CHECKPOINT}').get();
connection.close();
parentPort.postMessage(outcome);`;

interface Outcome {
	busy: number;
}

function logBytes(path: string): number {
	return statSync(`${path}-wal`, { throwIfNoEntry: false })?.size ?? 0;
}

export function isLogFull(path: string): boolean {
	return logBytes(path) > FULL_LOG_BYTES;
}

async function checkpointInThread(path: string): Promise<Outcome> {
	// The thread needs nothing that n8n preloads, and Node 22 has already warned of its SQLite.
	const options = { eval: true, workerData: path, env: {}, execArgv: ['--no-warnings'] };
	const [outcome] = (await once(new Worker(THREAD, options), 'message')) as [Outcome];
	return outcome;
}

/** Empties the log into the file. Returns false when another process was in the way. */
export async function checkpoint(sql: Sql, path: string): Promise<boolean> {
	const outcome = await (logBytes(path) > SHORT_LOG_BYTES
		? checkpointInThread(path)
		: paced(() => sql.get<Outcome>(CHECKPOINT)));
	return !outcome?.busy;
}
