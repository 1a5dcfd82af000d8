/** A failure that a user can act on. It never holds a secret, nor a driver's error as its cause. */
export class MemoryError extends Error {
	constructor(
		message: string,
		readonly fix: string,
	) {
		super(message);
		this.name = 'MemoryError';
	}
}

/** A mistake in what was asked for. It says nothing of the store, so the inbox may show it to staff. */
export class InputError extends MemoryError {}

export function messageOf(error: unknown): string {
	return error instanceof Error ? error.message : String(error);
}

export function codeOf(error: unknown): string {
	return error instanceof Error && 'code' in error ? String(error.code) : '';
}
