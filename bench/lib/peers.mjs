import { createRequire } from 'node:module';
import { join } from 'node:path';

import pg from 'pg';

/** Loads a module as n8n's own memory nodes do, from n8n's installation. */
export const fromN8n = createRequire(
	join(process.env.BENCH_N8N_MODULES, '@n8n', 'n8n-nodes-langchain', 'package.json'),
);

export const MEMORY_KEYS = {
	memoryKey: 'chat_history',
	inputKey: 'input',
	outputKey: 'output',
	returnMessages: true,
};

const HISTORIES = {
	async postgres(config, { connections: max = 10, tableName = 'chats' }) {
		const { PostgresChatMessageHistory } = fromN8n('@langchain/community/stores/message/postgres');
		const pool = new pg.Pool({ ...config, max }).on('error', () => {});
		return (sessionId) => new PostgresChatMessageHistory({ pool, sessionId, tableName });
	},
	// n8n's node connects anew for each execution. One open client is the kinder case.
	async redis({ host, port, password }) {
		const { RedisChatMessageHistory } = fromN8n('@langchain/redis');
		const client = fromN8n('redis').createClient({ socket: { host, port }, password });
		await client.on('error', () => {}).connect();
		return (sessionId) => new RedisChatMessageHistory({ client, sessionId });
	},
};

/** A load and a save with a window of 5, through the LangChain classes of n8n's nodes. */
export async function langChainTurn(store, config, options = {}) {
	const { BufferWindowMemory } = fromN8n('@langchain/classic/memory');
	const historyOf = await HISTORIES[store](config, options);
	return async (key, input, output) => {
		const memory = new BufferWindowMemory({ ...MEMORY_KEYS, k: 5, chatHistory: historyOf(key) });
		const { chat_history } = await memory.loadMemoryVariables({});
		await memory.saveContext({ input }, { output });
		return chat_history;
	};
}

/** The least that a turn can cost: the driver alone, reading ten messages and writing two. */
export function bareTurn(store, { pool, client }) {
	const stored = (type, content) => JSON.stringify({ type, content });
	return async (key, input, output) => {
		const turn = [stored('human', input), stored('ai', output)];
		if (store === 'redis') {
			const tail = (await client.lrange(key, 0, 9)).map((raw) => JSON.parse(raw));
			await client.lpush(key, turn);
			return tail;
		}
		// Written so that the planner takes the index, as ours is.
		const { rows } = await pool.query({
			name: 'tail',
			text: `SELECT message FROM chats WHERE (session_id, id) > ($1, 0) AND (session_id, id) < ($1, 2147483647)
				ORDER BY session_id DESC, id DESC LIMIT 10`,
			values: [key],
		});
		await pool.query({
			name: 'add',
			text: 'INSERT INTO chats (session_id, message) VALUES ($1, $2), ($1, $3)',
			values: [key, ...turn],
		});
		return rows;
	};
}
