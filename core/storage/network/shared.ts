import { hash } from 'node:crypto';

import { LRUCache } from 'lru-cache';

interface Closable {
	close(): Promise<void>;
}

/** Connections shared by configuration, so a changed credential gets new ones. */
export class SharedByConfig<Config, Connection extends Closable> {
	private readonly connections = new LRUCache<string, Connection>({
		max: 500,
		dispose: (connection, _id, reason) => {
			if (reason === 'evict') void connection.close();
		},
	});

	constructor(private readonly open: (config: Config, id: string) => Connection) {}

	get(config: Config): Connection {
		const id = hash('sha256', JSON.stringify(config), 'base64url');
		let connection = this.connections.get(id);
		if (!connection) {
			connection = this.open(config, id);
			this.connections.set(id, connection);
		}
		return connection;
	}
}
