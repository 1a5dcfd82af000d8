// The tokens that the memory's own models have used, kept until a log entry shows them. A call can end
// after its reply, and is then shown with the next one.
import { countTokens } from '../../../core/messages/tokens';
import type { CacheKind } from '../../../core/runtime/runtime';
import type { Scope } from '../../../core/scope/scope';

export type Purpose = 'summary' | 'facts' | 'embeddings';

export interface Tokens {
	input: number;
	output: number;
}

export type Usage = Partial<Record<Purpose, Tokens & { calls: number }>>;

export type RecordUsage = (purpose: Purpose, tokens: Tokens) => void;

const NOT_YET_LOGGED: CacheKind<Usage> = { maxBytes: 2 ** 21 };

/** Facts are learned for a user, who may next write in another conversation. */
function idFor({ session, user }: Scope, purpose: Purpose): string {
	return purpose === 'facts' && user ? user.shelf.id : session.id;
}

export function recordUsage(scope: Scope, purpose: Purpose, tokens: Tokens): void {
	const cache = scope.runtime.cache(NOT_YET_LOGGED);
	const id = idFor(scope, purpose);
	const usage = cache.get(id);
	const { calls = 0, input = 0, output = 0 } = usage?.[purpose] ?? {};
	const sum = { calls: calls + 1, input: input + tokens.input, output: output + tokens.output };
	cache.set(id, { ...usage, [purpose]: sum }, 200);
}

/** Returns the usage that has not been logged yet, and clears it. */
export function takeUsage(scope: Scope, purpose: Purpose): Usage {
	const cache = scope.runtime.cache(NOT_YET_LOGGED);
	const id = idFor(scope, purpose);
	const { [purpose]: taken, ...others } = cache.get(id) ?? {};
	if (!taken) return {};
	cache.set(id, others, 200);
	return { [purpose]: taken };
}

/** Counts the tokens locally, for a provider that does not report its usage. */
export async function countUsage(input: string[], output = ''): Promise<Tokens> {
	let read = 0;
	for (const text of input) read += await countTokens(text);
	return { input: read, output: await countTokens(output) };
}
