// Formats 2 and 3 stored a copy of each conversation's index on its user's shelf. Nothing reads or writes
// these copies now, but they hold hashes of words, so erasures and edits still remove them.
import { hash } from 'node:crypto';

export const COPY_PREFIX = 'recall:';

export function copyName(storedKey: string): string {
	return COPY_PREFIX + hash('sha256', storedKey, 'base64url').slice(0, 22);
}
