// Forgetting marks the turns that a fact came from. They stay in the record, and no model gets them.
import { applyToUser, Removed } from '../lifecycle/apply';
import type { Events, ForgottenFact, Origin } from '../lifecycle/events';
import { NO_TEXT, turnsBackward } from '../log';
import { decodeEntry, encodeEntry } from '../messages/codec';
import { isFromUser } from '../messages/marks';
import type { ReadEntry } from '../messages/turns';
import { type Scope, scopeAt, type StoreScope } from '../scope';
import { FIRST_POSITION, type Position } from '../stores/contract';
import { type Fact, originsOf } from '../user/facts';
import type { User } from '../users';
import { type Edit, rewrite } from './rewrite';

function marked({ store }: Scope, { raw, at }: ReadEntry) {
	const stored = decodeEntry(raw);
	if (!stored || stored.stamp.forgotten) return undefined;
	return encodeEntry(store.layout, stored.record, { ...stored.stamp, at, forgotten: true });
}

/** Chooses the user's messages of some saves, with the tool calls and replies that follow them. */
async function marking(
	scope: Scope,
	user: User,
	saves: Set<string | undefined>,
	facts: ForgottenFact[],
): Promise<Edit<'forgotten'>> {
	const [positions, missing] = [new Set<Position>(), new Set(saves)];
	let from: Position | undefined;
	for await (const turn of turnsBackward(scope.session, { ...NO_TEXT, firstPage: 100 })) {
		from ??= turn.position;
		const first = turn.entries.findIndex((entry) => saves.has(entry.turn));
		if (first < 0 && missing.size === 0) break;
		for (const entry of first < 0 ? [] : turn.entries.slice(first)) {
			const isTheirs = saves.has(entry.turn) && entry.user === user.id;
			if (isTheirs || !isFromUser(entry.message)) positions.add(entry.position);
			if (isTheirs) missing.delete(entry.turn);
			from = turn.position;
		}
	}
	return {
		from: from ?? FIRST_POSITION,
		change: (entry) => (positions.has(entry.position) ? marked(scope, entry) : undefined),
		event: (rewritten) => ({
			facts,
			rewrite: { ...rewritten, someAreNotStored: missing.size > 0 },
		}),
		users: [user.id],
	};
}

/** Forgets facts with the turns that they came from, and with the turns in `requests` that asked for it. */
export async function forgetFacts(
	scope: StoreScope,
	user: User,
	facts: Fact[],
	requests: Origin[] = [],
): Promise<void> {
	const origins = [...facts.flatMap(originsOf), ...requests];
	const event: Events['forgotten'] = { facts: facts.map(({ id, text }) => ({ id, text })) };
	for (const storedKey of new Set(origins.map(({ conversation }) => conversation))) {
		const there = origins.filter(({ conversation }) => conversation === storedKey);
		const [within, saves] = [scopeAt(scope, storedKey), new Set(there.map(({ turn }) => turn))];
		await rewrite(within, 'forgotten', () => marking(within, user, saves, event.facts));
	}
	await applyToUser(scope, user, { name: 'forgotten', event, removed: new Removed() });
}
