// Has one operation refuse what is too large, in a process of its own. Prints what that took.
import assert from 'node:assert/strict';

import { exportUser } from '#core/operations/export-user';
import { importMessages } from '#core/operations/import';
import { openMemory } from '../../scripts/lib/memory.mjs';
import { time } from './measure.mjs';
import { ourStore } from './ours.mjs';

const { task, config } = JSON.parse(process.argv[2]);
const { scope } = openMemory(ourStore('postgres', config), 'key', { userKey: 'bob' });
const tasks = {
	export: () => exportUser(scope, scope.user),
	import: () => importMessages(scope, `[${'{},'.repeat(10 * 2 ** 20)}{}]`),
};

const took = await time(() => assert.rejects(tasks[task], /over the limit/));
const peakBytes = process.resourceUsage().maxRSS * 1024;
process.stdout.write(`${JSON.stringify({ took, peakBytes })}\n`, () => process.exit());
