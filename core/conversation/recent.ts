import type { Scope } from '../scope/scope';
import type { AnyDocument } from '../storage/documents';
import type { Page } from '../storage/paging';
import { readFrom } from '../storage/update';

/** The newest messages without their tool results: enough to find what was said in the last few turns. */
export const RECENT_ENTRIES = { end: 'newest', count: 60, resultChars: 0 } as const;

export function readRecent({ session }: Scope, documents: AnyDocument[] = []): Promise<Page> {
	return readFrom(session, { documents, entries: RECENT_ENTRIES });
}
