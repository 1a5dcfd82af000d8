// A database user who was granted only what format 1 needs can store messages and a summary, and no other
// document or directory. All code that depends on this asks here, and a lint rule holds it to that.
import type { Rights } from './contract';

/** For a feature that can do without documents. */
export function hasFullRights(rights: Rights): boolean {
	return rights.missingRights === undefined;
}

/** For a feature that cannot. The error says what to grant. */
export function requireFullRights({ missingRights }: Rights): void {
	if (missingRights) throw missingRights;
}

/** The same words, for a warning. */
export function whatToGrant({ missingRights }: Rights): string | undefined {
	return missingRights && `${missingRights.message}. ${missingRights.fix}`;
}
