// Works on a batch of conversations in a few round trips, and in bounded memory.
import type { Scope, StoreScope, VariablesPlace } from '../scope/scope';
import { namesOf } from '../storage/documents';
import { Lockstep, sessionsInLockstep } from '../storage/lockstep';
import type { VariableOwner, VariableStore } from '../storage/variables';
import { kindsWithAttachments } from './transfer/documents';

/** A batch of conversations within this size fits into memory at once. */
const SMALL = { end: 'oldest', limit: 500, maxBytes: 2 ** 17 } as const;

function inspectedInLockstep(store: VariableStore, lockstep: Lockstep): VariableStore {
	const inspect = lockstep.batched(async (requests: VariableOwner[][]) => {
		const found = await store.inspect(requests.flat());
		return requests.map(({ length }) => found.splice(0, length));
	});
	return {
		inspect: (owners, query) => (query ? store.inspect(owners, query) : inspect(owners)),
		isSetUp: store.isSetUp?.bind(store),
		bag: store.bag.bind(store),
		erase: store.erase.bind(store),
		inventory: store.inventory.bind(store),
	};
}

function variablesInLockstep(place: VariablesPlace, lockstep: Lockstep): VariablesPlace {
	return {
		...place,
		store: inspectedInLockstep(place.store, lockstep),
		otherStore: place.otherStore && inspectedInLockstep(place.otherStore, lockstep),
	};
}

/** Runs `work` on each conversation: the small ones in lockstep, and the others one at a time. Keeps their order. */
export async function mapConversations<Conversation extends { scope: Scope }, Result>(
	within: StoreScope,
	batch: Conversation[],
	work: (conversation: Conversation) => Promise<Result>,
): Promise<Result[]> {
	const { store, variables } = within;
	// One that has a list of files may have many megabytes of them.
	const documents = namesOf(
		kindsWithAttachments(within, 'conversation').flatMap((kind) => kind.documents),
	);
	const probes = await store.readMany(
		batch.map(({ scope }) => ({
			storedKey: scope.session.storedKey(),
			query: { entries: SMALL, documents },
		})),
	);
	const small = batch.filter((_conversation, index) => {
		const probe = probes[index];
		return probe && !probe.more && probe.documents.size === 0;
	});
	const lockstep = new Lockstep();
	const sessionAt = sessionsInLockstep(store, lockstep);
	const shared = variables && variablesInLockstep(variables, lockstep);
	const results = new Map<Conversation, Result>();
	await lockstep.run(small, async (conversation) => {
		const session = sessionAt(conversation.scope.session.storedKey());
		const scope = { ...conversation.scope, session, variables: shared };
		results.set(conversation, await work({ ...conversation, scope }));
	});
	for (const conversation of batch)
		if (!results.has(conversation)) results.set(conversation, await work(conversation));
	return batch.map((conversation) => results.get(conversation) as Result);
}
