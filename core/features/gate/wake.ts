// Waiting executions poll the store. One in this process can be told sooner.
import { setTimeout as sleep } from 'node:timers/promises';

import type { CacheKind } from '../../runtime/runtime';
import type { Scope } from '../../scope/scope';

const SLEEPERS: CacheKind<AbortController> = { maxBytes: 2 ** 22 };

/** Has the conversation's waiting execution look again at once, if it is in this process. */
export function wake({ runtime, session }: Scope): void {
	runtime.cache(SLEEPERS).get(session.id)?.abort();
	runtime.cache(SLEEPERS).delete(session.id);
}

/** Gives a sleep that `wake` cuts short, also when that comes before the sleep has begun. */
export function wakeableSleep({ runtime, session }: Scope): (ms: number) => Promise<void> {
	const alarm = runtime.cache(SLEEPERS).get(session.id) ?? new AbortController();
	runtime.cache(SLEEPERS).set(session.id, alarm, 500);
	return (ms) => sleep(ms, undefined, { signal: alarm.signal }).catch(() => {});
}
