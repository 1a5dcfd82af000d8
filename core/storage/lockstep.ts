// Lets code that was written for one conversation run on many, at the round trips of one.
import type { Commit, ReadRequest, Session, SessionRead, Snapshot, Store } from './contract';

interface Call<Request, Answer> {
	request: Request;
	resolve(answer: Answer): void;
	reject(error: unknown): void;
}

/** Runs tasks side by side. Their calls are held back until every task waits, and are then sent together. */
export class Lockstep {
	private running = 0;
	private waiting = 0;
	private readonly senders: Array<() => void> = [];

	/** Makes a function for one request out of a function for many. */
	batched<Request, Answer>(sendMany: (requests: Request[]) => Promise<Answer[]>) {
		const held: Array<Call<Request, Answer>> = [];
		this.senders.push(() => {
			const calls = held.splice(0);
			if (calls.length === 0) return;
			sendMany(calls.map(({ request }) => request)).then(
				(answers) => calls.forEach((call, index) => call.resolve(answers[index] as Answer)),
				(error: unknown) => calls.forEach((call) => call.reject(error)),
			);
		});
		return (request: Request) =>
			new Promise<Answer>((resolve, reject) => {
				held.push({ request, resolve, reject });
				this.waiting++;
				this.sendIfAllWait();
			});
	}

	/** A failure is thrown once all the tasks have ended, so that none goes on after the operation. */
	async run<Item, Result>(items: Item[], task: (item: Item) => Promise<Result>): Promise<Result[]> {
		this.running += items.length;
		const results = items.map(async (item) => {
			try {
				return await task(item);
			} finally {
				this.running--;
				this.sendIfAllWait();
			}
		});
		await Promise.allSettled(results);
		return await Promise.all(results);
	}

	private sendIfAllWait(): void {
		if (this.waiting < this.running) return;
		this.waiting = 0;
		for (const send of this.senders) send();
	}
}

/** Only reads of the same documents share a round trip, so each asks for those that any of them wants. */
async function readTogether(store: Store, reads: SessionRead[]): Promise<Snapshot[]> {
	const documents = [...new Set(reads.flatMap(({ query }) => query.documents ?? []))];
	const snapshots = await store.readMany(
		reads.map(({ storedKey, query }) => ({ storedKey, query: { ...query, documents } })),
	);
	return snapshots.map((snapshot, index) => {
		const wanted = reads[index]?.query.documents ?? [];
		const own = [...snapshot.documents].filter(([name]) => wanted.includes(name));
		return { ...snapshot, documents: new Map(own) };
	});
}

/** Opens sessions whose reads and commits are sent together. */
export function sessionsInLockstep(store: Store, lockstep: Lockstep) {
	const read = lockstep.batched((reads: SessionRead[]) => readTogether(store, reads));
	const send = lockstep.batched(store.commitMany.bind(store));
	return (storedKey: string): Session => ({
		id: store.sessionAt(storedKey).id,
		storedKey: () => storedKey,
		read: (query: ReadRequest) => read({ storedKey, query }),
		commit: (commit: Commit) => send({ storedKey, commit }),
	});
}
