/** A store whose sessions note each call: a read with the entries and bytes that it gave, or a commit. */
export function watched(store) {
	const calls = [];
	const noteRead = (call, snapshots) => {
		const entries = snapshots.flatMap((snapshot) => snapshot.entries);
		const bytes = entries.reduce((sum, { raw }) => sum + raw.length, 0);
		calls.push({ call, entries: entries.length, bytes });
	};
	const watch = (session) => ({
		id: session.id,
		storedKey: () => session.storedKey(),
		commit: (commit) => (calls.push({ call: 'commit' }), session.commit(commit)),
		async read(query) {
			const snapshot = await session.read(query);
			noteRead('read', [snapshot]);
			return snapshot;
		},
	});
	return {
		calls,
		total: (field) => calls.reduce((sum, call) => sum + (call[field] ?? 0), 0),
		store: {
			...withSessions(store, watch),
			async readMany(reads) {
				const snapshots = await store.readMany(reads);
				noteRead('readMany', snapshots);
				return snapshots;
			},
			eraseMany: (sessions) => (calls.push({ call: 'eraseMany' }), store.eraseMany(sessions)),
			commitMany: (commits) => (calls.push({ call: 'commitMany' }), store.commitMany(commits)),
		},
	};
}

/** The same store, with each session and shelf passed through `change`. Batches go past it. */
export function withSessions(store, change) {
	return {
		layout: store.layout,
		session: (key) => change(store.session(key)),
		sessionAt: (key) => change(store.sessionAt(key)),
		shelf: (name) => change(store.shelf(name)),
		directory: (name) => store.directory(name),
		latestIn: (names, limit) => store.latestIn(names, limit),
		readMany: (reads) => store.readMany(reads),
		eraseMany: (sessions) => store.eraseMany(sessions),
		commitMany: (commits) => store.commitMany(commits),
		inventory: (holder, cursor) => store.inventory(holder, cursor),
		documentNames: (holder, storedKey) => store.documentNames(holder, storedKey),
		serverRun: store.serverRun && (() => store.serverRun()),
		scan: store.scan && ((cursor, options) => store.scan(cursor, options)),
		findLookAlike: (key, namespaces) => store.findLookAlike(key, namespaces),
		notice: store.notice && (() => store.notice()),
		mayHaveEvicted: store.mayHaveEvicted && (() => store.mayHaveEvicted()),
	};
}

/** The same store, where `first` runs before each commit or batch of erasures, and may throw. */
export function beforeCommits(store, first) {
	const hooked = withSessions(store, (session) => ({
		id: session.id,
		storedKey: () => session.storedKey(),
		read: (query) => session.read(query),
		commit: async (commit) => (await first(commit), await session.commit(commit)),
	}));
	return {
		...hooked,
		async commitMany(commits) {
			for (const { commit } of commits) await first(commit);
			return await store.commitMany(commits);
		},
		eraseMany: async (sessions) => (await first({ erase: true }), await store.eraseMany(sessions)),
	};
}
