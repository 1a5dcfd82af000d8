import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { expect, inject, test } from 'vitest';

import { chatPath, loadExample } from '../../scripts/lib/examples.mjs';
import { ROOT } from '../../scripts/lib/processes.mjs';
import { sql } from '../../scripts/lib/servers.mjs';
import { ourNode } from '../../scripts/lib/workflows.mjs';
import { unique } from '../support/backends.mjs';
import { redisCommand } from '../support/hosting.mjs';
import { useN8n } from '../support/n8n.mjs';

const n8n = useN8n();
const [, SQL, REDIS] = /## Deleting by hand[^]*?```sql\n([^]*?)```[^]*?```\n([^]*?)```/.exec(
	readFileSync(join(ROOT, 'docs', 'stored-formats.md'), 'utf8'),
);

const STORES = {
	Postgres: {
		erase: (key) => sql(inject('postgres'), SQL.replaceAll('42', key)),
		async tracesOf(key) {
			const query = (text) => sql(inject('postgres'), text);
			const tables = await query("SELECT tablename FROM pg_tables WHERE tablename LIKE 'n8n\\_%'");
			const rows = tables.map(({ tablename }) => `SELECT t::text AS trace FROM ${tablename} t`);
			return await query(`SELECT * FROM (${rows.join(' UNION ALL ')}) r WHERE trace ~ '${key}'`);
		},
	},
	Redis: {
		erase(key) {
			const [command, ...keys] = REDIS.replaceAll('42', key).trim().split(/\s+/);
			return redisCommand(inject('redis'), command.toLowerCase(), ...keys);
		},
		tracesOf: (key) => redisCommand(inject('redis'), 'keys', `*${key}*`),
	},
};

test.each(Object.keys(STORES))("the manual's statements delete a web chat on %s", async (name) => {
	const store = name.toLowerCase();
	const key = unique();
	const credentials = n8n.credentialsFor(store);
	const chat = loadExample('web-chat-window', n8n.credentials);
	const memory = ourNode(`${name} Memory`, `${store}Memory`, {}, { credentials });
	const old = chat.nodes.find(({ type }) => type.endsWith('Memory'));
	chat.connections[memory.name] = chat.connections[old.name];
	delete chat.connections[old.name];
	Object.assign(old, memory);
	chat.nodes.find(({ webhookId }) => webhookId).webhookId = key;
	await n8n.api.publish(chat);
	await n8n.api.webhook(chatPath(chat), { sessionId: key, chatInput: 'My name is Alice' });
	const variable = { store, key: '={{ $json.key }}', name: 'cart', value: 'tea' };
	await (await n8n.flow(ourNode('Set', 'memoryVariables', variable, { credentials }))).run({ key });

	const { erase, tracesOf } = STORES[name];
	expect((await tracesOf(key)).length).toBeGreaterThanOrEqual(3);
	await erase(key);
	expect(await tracesOf(key)).toEqual([]);
});
