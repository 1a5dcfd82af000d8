// Forgetting flags the turns that a fact came from. They stay in the record, and no model gets them.
import { type Edit, rewrite } from '../../conversation/rewrite';
import { applyToUser } from '../../lifecycle/apply';
import type { Events, Origin } from '../../lifecycle/events';
import { restamped } from '../../messages/codec';
import { isFromUser } from '../../messages/message';
import { type Scope, scopeAt, type StoreScope } from '../../scope/scope';
import type { User } from '../../scope/user';
import { FIRST_POSITION, type Position } from '../../storage/contract';
import { NO_TEXT, turnsBackward } from '../../storage/paging';
import { readFrom } from '../../storage/update';
import { isContentWord, wordsIn } from '../../text/content-words';
import { type Fact, originsOf } from './fact';
import { knowledgeIn } from './knowledge';
import { Unread } from './unread';
import { allWords } from './unread-words';

/** Chooses the user's messages of some saves, with the tool calls and replies that follow them. */
async function forgettingEdit(
	scope: Scope,
	user: User,
	saves: Set<string | undefined>,
	event: Events['forgotten'],
): Promise<Edit<'forgotten'>> {
	const positions = new Set<Position>();
	const missing = new Set(saves);
	let from: Position | undefined;
	for await (const turn of turnsBackward(scope.session, { ...NO_TEXT, firstPage: 100 })) {
		from ??= turn.position;
		const first = turn.entries.findIndex((entry) => saves.has(entry.saveId));
		if (first < 0 && missing.size === 0) break;
		for (const entry of first < 0 ? [] : turn.entries.slice(first)) {
			const isTheirs = saves.has(entry.saveId) && entry.user === user.id;
			if (isTheirs || !isFromUser(entry.message)) positions.add(entry.position);
			if (isTheirs) missing.delete(entry.saveId);
			from = turn.position;
		}
	}
	return {
		from: from ?? FIRST_POSITION,
		positions: [...positions],
		change: (entry) =>
			entry.forgotten ? undefined : restamped(scope.store.layout, entry, { forgotten: true }),
		event: (rewritten) => ({
			...event,
			rewrite: { ...rewritten, someAreNotStored: missing.size > 0 },
		}),
		users: [user.id],
	};
}

/** The words that both a fact and its quotes have, such as "Lyon". Failing those, all of its own. */
function keyWordsOf({ text, sources }: Fact): string[] {
	const own = [...wordsIn(text)].filter(isContentWord);
	const quoted = wordsIn(sources.map(({ quote }) => quote).join(' '));
	const shared = own.filter((word) => quoted.has(word));
	return shared.length > 0 ? shared : own;
}

/** The user may have said it again since the model last read, which would teach it anew. */
async function unreadRepeats(scope: StoreScope, user: User, facts: Fact[]): Promise<Origin[]> {
	const { unread } = knowledgeIn(scope, await readFrom(user.shelf, { documents: [Unread] }));
	const wanted = facts.map(keyWordsOf).filter(({ length }) => length > 0);
	return (await allWords(scope, user, wanted.length > 0 ? unread.turns : [])).filter(({ text }) => {
		const said = wordsIn(text);
		return wanted.some((words) => words.every((word) => said.has(word)));
	});
}

/** Forgets facts with the turns that they came from, and with the turns in `requests` that asked for it. */
export async function forgetFacts(
	scope: StoreScope,
	user: User,
	facts: Fact[],
	requests: Origin[] = [],
): Promise<void> {
	const origins = [
		...facts.flatMap(originsOf),
		...requests,
		...(await unreadRepeats(scope, user, facts)),
	];
	const event: Events['forgotten'] = { facts: facts.map(({ id, text }) => ({ id, text })) };
	for (const storedKey of new Set(origins.map(({ conversation }) => conversation))) {
		const there = origins.filter(({ conversation }) => conversation === storedKey);
		const within = scopeAt(scope, storedKey);
		const saves = new Set(there.map(({ saveId }) => saveId));
		await rewrite(within, 'forgotten', () => forgettingEdit(within, user, saves, event));
	}
	await applyToUser(scope, user, { name: 'forgotten', event });
}
