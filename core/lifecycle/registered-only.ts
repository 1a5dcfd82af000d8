// Data that core/kinds.ts does not list would be missed by every erasure, so it cannot be stored.
import type { Commit, Session, Store } from '../storage/contract';
import type { DataKind } from './kinds';

function unregistered(what: string, name: string): Error {
	return new Error(`The ${what} "${name.split(/[ :]/)[0]}" is of no kind in core/kinds.ts`);
}

/** The same store, which refuses documents and directories that are not of these kinds. */
export function registeredOnly(store: Store, kinds: readonly DataKind[]): Store {
	const checkDirectory = (name: string) => {
		if (kinds.some(({ directory }) => directory && name.startsWith(directory))) return name;
		throw unregistered('directory', name);
	};
	const check = ({ put = {}, listing }: Commit, isInConversation: boolean) => {
		if (listing) checkDirectory(listing.directory);
		for (const name of Object.keys(put)) {
			const isItsKind = ({ home, documents, prefix }: DataKind) =>
				(home === 'conversation') === isInConversation &&
				(documents.some((document) => document.name === name) ||
					(prefix !== undefined && name.startsWith(prefix)));
			if (!kinds.some(isItsKind)) throw unregistered('document', name);
		}
	};
	const checked = (session: Session): Session => ({
		get id() {
			return session.id;
		},
		storedKey: () => session.storedKey(),
		read: (query) => session.read(query),
		async commit(commit) {
			check(commit, true);
			return await session.commit(commit);
		},
	});
	return {
		layout: store.layout,
		prefix: store.prefix,
		readMany: (reads) => store.readMany(reads),
		eraseMany: (sessions) => store.eraseMany(sessions),
		async commitMany(commits) {
			for (const { commit } of commits) check(commit, true);
			return await store.commitMany(commits);
		},
		inventory: (holder, cursor) => store.inventory(holder, cursor),
		documentNames: (holder, storedKey) => store.documentNames(holder, storedKey),
		serverRun: store.serverRun?.bind(store),
		scan: store.scan?.bind(store),
		findLookAlike: store.findLookAlike.bind(store),
		notice: store.notice?.bind(store),
		mayHaveEvicted: store.mayHaveEvicted?.bind(store),
		session: (key) => checked(store.session(key)),
		sessionAt: (storedKey) => checked(store.sessionAt(storedKey)),
		directory: (name) => store.directory(checkDirectory(name)),
		latestIn: (names, limit) => store.latestIn(names.map(checkDirectory), limit),
		shelf(name) {
			const shelf = store.shelf(name);
			return {
				id: shelf.id,
				read: (query) => shelf.read(query),
				async commit(commit) {
					check(commit, false);
					return await shelf.commit(commit);
				},
			};
		},
	};
}
