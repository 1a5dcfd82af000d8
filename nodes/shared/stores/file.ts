import { existsSync } from 'node:fs';
import { join } from 'node:path';

import { FileDatabase } from '../../../core/storage/sqlite/database';
import type { FormerPlace } from '../../../core/storage/sqlite/move';
import { fileChatStore } from '../../../core/storage/sqlite/store';
import { fileVariableStore } from '../../../core/storage/sqlite/variables';
import type { NodeContext } from '../parameters';
import type { Backend } from './backend';
import { ownerOf, queueModeWarning } from './local';

const FOLDER = 'n8n-nodes-session-memory';
const FILE = 'memory.sqlite';

/** n8n's user folder, resolved as n8n does, because no helper of n8n exposes it. */
function n8nFolder(): string {
	const home = process.env[process.platform === 'win32' ? 'USERPROFILE' : 'HOME'];
	return join(process.env.N8N_USER_FOLDER ?? home ?? process.cwd(), '.n8n');
}

/**
 * n8n 3 refuses to start when `storage` exists beside `binaryData`, so the file is kept outside both. It is
 * moved from there if an earlier release or an owner put it in one of them.
 */
export function databaseIn(folder: string): FileDatabase {
	const storage = join(folder, 'storage');
	const binaryData = join(folder, 'binaryData');
	const placeIn = (parent: string, ...outer: string[]): FormerPlace => ({
		path: join(parent, FOLDER, FILE),
		folders: [join(parent, FOLDER), ...outer],
	});
	// n8n makes `storage` itself only where there is no `binaryData`.
	const mayBeOurs = existsSync(join(storage, FOLDER)) || existsSync(binaryData);
	const formerPlaces = [
		mayBeOurs ? placeIn(storage, storage) : placeIn(storage),
		// An owner may have moved the file here to get n8n 3 to start.
		placeIn(binaryData),
	];
	return new FileDatabase(join(folder, FOLDER, FILE), formerPlaces);
}

function secondFileWarning(file: FileDatabase): string | undefined {
	const other = file.leftBehind();
	return (
		other &&
		`There is a second memory file, whose chats are not used: ${other}. Update the package in every n8n process. Then stop n8n, and delete that file's folder or put it in the place of the one that holds ${file.path}.`
	);
}

let database: FileDatabase | undefined;

export function fileBackend(ctx: NodeContext): Backend {
	const file = (database ??= databaseIn(n8nFolder()));
	return {
		chatStore: () => fileChatStore(file, ownerOf(ctx)),
		variableStore: () => fileVariableStore(file, ownerOf(ctx)),
		warning: secondFileWarning(file) ?? queueModeWarning('the memory file'),
	};
}
