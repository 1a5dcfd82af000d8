import { codeOf, MemoryError, messageOf } from '../../util/errors';

// SQLite's primary result codes.
const CODES = {
	permission: 3,
	busy: 5,
	readOnly: 8,
	io: 10,
	corrupt: 11,
	full: 13,
	cannotOpen: 14,
	notADatabase: 26,
};

function resultCode(error: unknown): number {
	return error instanceof Error && 'errcode' in error ? Number(error.errcode) & 0xff : 0;
}

export function isBusy(error: unknown): boolean {
	return resultCode(error) === CODES.busy;
}

export function damaged(path: string): MemoryError {
	return new MemoryError(
		`The memory file ${path} is damaged`,
		'It was left as it is. Stop n8n and restore the file from a backup, or move it away to start afresh.',
	);
}

export function explainFailure(error: unknown, path: string): MemoryError {
	if (error instanceof MemoryError) return error;
	const result = resultCode(error);
	const code = codeOf(error);
	if (result === CODES.corrupt || result === CODES.notADatabase) return damaged(path);
	if (result === CODES.full || /^(ENOSPC|EDQUOT)$/.test(code)) {
		return new MemoryError(
			`The disk that holds ${path} is full, so nothing was stored`,
			'Free some space, or set Session Time to Live or Max Stored Turns so that old chats go.',
		);
	}
	const isRefusal = [CODES.permission, CODES.readOnly, CODES.cannotOpen].includes(result);
	if (isRefusal || /^(EACCES|EPERM|EROFS|ENOTDIR|EEXIST)$/.test(code)) {
		return new MemoryError(
			`n8n may not write to ${path}`,
			'Make the file and its folder writable for the user that n8n runs as. In Docker, check that the volume is not read-only.',
		);
	}
	if (result === CODES.busy) {
		return new MemoryError(
			`Another program keeps ${path} locked`,
			'Close any SQLite browser that has the file open, then try again.',
		);
	}
	return new MemoryError(
		`The memory file ${path} could not be read or written (${messageOf(error)})`,
		'Check that the disk is not full or failing, and that the file is not on a network share.',
	);
}
