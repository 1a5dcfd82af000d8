// What erasing a user with many conversations asks of a server that may be far away.
import assert from 'node:assert/strict';

import { appendMessages } from '#core/conversation/append';
import { eraseUser } from '#core/operations/erase';
import { openMemory } from '../../scripts/lib/memory.mjs';
import { startProxy } from '../../scripts/lib/proxy.mjs';
import { startPostgres } from '../../scripts/lib/servers.mjs';
import { time } from '../lib/measure.mjs';
import { ourStore } from '../lib/ours.mjs';
import { figure, ms, report, table } from '../lib/report.mjs';
import { exchange } from '../lib/text.mjs';

const CHATS = 2000;

const server = await startPostgres();
const proxy = await startProxy(server.config);
const scopeIn = (store, key) => openMemory(store, key, { userKey: 'ann' }).scope;

const direct = ourStore('postgres', server.config);
const records = exchange().map((record) => ({ record }));
for (let n = 0; n < CHATS; n++) await appendMessages(scopeIn(direct, `s${n}`), records);

const scope = scopeIn(ourStore('postgres', proxy.config), '');
const took = await time(async () =>
	assert.equal((await eraseUser(scope, scope.user)).conversations, CHATS),
);
const { roundTrips } = proxy;
proxy.stop();
await server.halt('SIGQUIT');
await server.stop();

report({
	erase: table(
		['Erase User, 2,000 chats', 'Round trips', 'Time'],
		[['Postgres', figure(roundTrips), ms(took)]],
	),
});
