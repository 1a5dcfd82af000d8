import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';

import type { Runtime } from '../../runtime/runtime';
import type { VariableBag, VariableCommit, VariableSnapshot } from '../../storage/variables';
import { MemoryError } from '../../util/errors';

export type Plan<Result> = Pick<VariableCommit, 'put' | 'remove'> & { result: Result };

const REMEMBERED_WRITERS = 32;
const GIVE_UP_MS = 30_000;

/**
 * A version lists the latest commit of each recent process. A process makes one commit to a bag
 * at a time, so when an answer is lost, the version tells it whether that commit went through.
 */
function versionAfter(version: string, writer: string, commit: string): string {
	const others = version.split(' ').filter((item) => item && !item.startsWith(`${writer}.`));
	return [commit, ...others].slice(0, REMEMBERED_WRITERS).join(' ');
}

async function commitUntilDone<Result>(
	writer: string,
	bag: VariableBag,
	names: string[],
	plan: (snapshot: VariableSnapshot) => Plan<Result>,
): Promise<Result> {
	const commit = `${writer}.${randomBytes(6).toString('base64url')}`;
	const start = performance.now();
	let snapshot = await bag.read({ names });
	for (let conflicts = 0; performance.now() - start < GIVE_UP_MS; conflicts++) {
		const { put, remove, result } = plan(snapshot);
		if (put.length + remove.length === 0) return result;
		const version = versionAfter(snapshot.version, writer, commit);
		if (await bag.commit({ expectedVersion: snapshot.version, version, put, remove }))
			return result;
		await sleep(Math.random() * Math.min(2 ** conflicts, 20));
		snapshot = await bag.read({ names });
		if (snapshot.version.split(' ').includes(commit)) return result;
	}
	throw new MemoryError(
		"Too many executions are changing this key's variables at once",
		'Nothing was changed. Try again, or spread the work over several keys.',
	);
}

/** Reads some variables and applies a change that depends on them, atomically across workers. */
export function updateVariables<Result>(
	runtime: Runtime,
	bag: VariableBag,
	names: string[],
	plan: (snapshot: VariableSnapshot) => Plan<Result>,
): Promise<Result> {
	return runtime.oneAtATime(bag.id, 'variables', () =>
		commitUntilDone(runtime.id, bag, names, plan),
	);
}
