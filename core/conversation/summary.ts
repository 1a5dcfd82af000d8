// The summary as it is stored, and what becomes of it when the turns under it change.
import { randomUUID } from 'node:crypto';

import type { DocumentChanges } from '../documents';
import { FORMAT_1_DOCUMENT, type Position, type Snapshot } from '../stores/contract';

export const SUMMARY = FORMAT_1_DOCUMENT;

export interface Summary {
	text: string;
	version: string;
	/** The position of the first entry that it does not cover. */
	next: Position;
	/** It holds something that the stored turns no longer do, so it cannot be written again. */
	irreplaceable: boolean;
}

export function summaryIn({ documents }: Pick<Snapshot, 'documents'>): Summary | undefined {
	const { value, version = '', covers } = documents.get(SUMMARY) ?? {};
	return (
		covers && {
			text: value?.toString() ?? '',
			version,
			next: covers.next,
			irreplaceable: covers.irreplaceable ?? false,
		}
	);
}

/** Puts a summary in the place of the one that was read. Without one, it only expects that one. */
export function replaceSummary(
	read: Summary | undefined,
	written?: Omit<Summary, 'version'>,
): DocumentChanges {
	const expect = { documents: { [SUMMARY]: read?.version ?? '' } };
	if (!written) return { expect };
	const { text, next, irreplaceable } = written;
	const document = {
		value: Buffer.from(text),
		version: randomUUID(),
		covers: { next, irreplaceable },
	};
	return { expect, put: { [SUMMARY]: document } };
}
