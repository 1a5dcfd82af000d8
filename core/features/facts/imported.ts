// Has the facts model read an imported history, oldest first.
import { setTimeout as sleep } from 'node:timers/promises';

import type { SaveIds } from '../../lifecycle/events';
import { Backoff } from '../../runtime/backoff';
import type { Scope } from '../../scope/scope';
import { type User, userWithId } from '../../scope/user';
import { NO_TEXT, pagesOf } from '../../storage/paging';
import { readFrom, update } from '../../storage/update';
import { isOwnWords } from '../../users/access';
import { groupBy, sumOf } from '../../util/batches';
import { messageOf } from '../../util/errors';
import { type FactsModel, learn, type Learner, LEARNING } from './learn';
import { storeUnread, Unread, unreadIn, withTurns } from './unread';
import type { UnreadTurn } from './unread-turn';

/** Half of what the unread list holds, so that the user's own new turns are not pushed out of it. */
const TURNS_AT_ONCE = 50;

export interface ImportLearning {
	/** How many of the imported turns the model has read. */
	read: number;
	total: number;
	calls: number;
	learned: number;
}

export interface LearningWatcher {
	signal?: AbortSignal;
	onProgress?: (progress: ImportLearning) => void;
}

/** By user, their turns among these saves. */
async function turnsToRead(scope: Scope, saveIds: SaveIds): Promise<Map<string, UnreadTurn[]>> {
	const own = new Map<string, UnreadTurn & { user: string }>();
	const conversation = scope.session.storedKey();
	for await (const { entries } of pagesOf(scope.session, 'oldest', NO_TEXT)) {
		for (const entry of entries) {
			const { user, saveId, at = Math.round(scope.now()), workflow, position } = entry;
			const key = `${saveId} ${user}`;
			if (user === undefined || !saveIds.has(saveId) || !isOwnWords(entry, user) || own.has(key))
				continue;
			own.set(key, { user, conversation, saveId, at, workflow, near: String(position) });
		}
	}
	return groupBy([...own.values()], ({ user }) => user);
}

/** Lists turns as unread, and has the model read until none of them is left. */
async function readTurns(
	scope: Scope,
	user: User,
	turns: UnreadTurn[],
	learner: Learner,
): Promise<void> {
	await update(user.shelf, { documents: [Unread] }, (tx) => {
		storeUnread(tx, withTurns(unreadIn(scope, tx.read), turns));
		tx.renewLifetime(scope.retention.userTtlSeconds);
	});
	const saveIds = new Set(turns.map(({ saveId }) => saveId));
	for (;;) {
		const unread = unreadIn(scope, await readFrom(user.shelf, { documents: [Unread] }));
		if (!unread.turns.some(({ saveId }) => saveIds.has(saveId))) return;
		// Another worker's call ends within the model's timeout.
		if ((unread.busyUntil ?? 0) > scope.now()) await sleep(500);
		else await learn(scope, user, learner);
	}
}

/** The messages are stored already, so a failure is only a warning. */
export async function learnFromImport(
	scope: Scope,
	model: FactsModel,
	saveIds: SaveIds,
	watcher: LearningWatcher,
): Promise<ImportLearning> {
	const byUser = await turnsToRead(scope, saveIds);
	const progress = {
		read: 0,
		total: sumOf([...byUser.values()].map(({ length }) => length)),
		calls: 0,
		learned: 0,
	};
	try {
		for (const [id, turns] of byUser) {
			const user = userWithId(scope.store, scope.namespace, id);
			const learner: Learner = {
				...model,
				ask(request) {
					progress.calls++;
					return model.ask(request);
				},
				backoff: new Backoff(scope, LEARNING, user.shelf.id),
				readsAtOnce: true,
				report: ({ learned = [] }) => (progress.learned += learned.length),
			};
			for (
				let start = 0;
				start < turns.length && !watcher.signal?.aborted;
				start += TURNS_AT_ONCE
			) {
				const some = turns.slice(start, start + TURNS_AT_ONCE);
				await readTurns(scope, user, some, learner);
				progress.read += some.length;
				watcher.onProgress?.(progress);
			}
		}
	} catch (error) {
		scope.observer.warn(
			`The messages were imported, but the facts model read only ${progress.read} of ${progress.total} turns (${messageOf(error)}). To have it read the rest, check the model, delete the conversation and import it again.`,
		);
	}
	return progress;
}
