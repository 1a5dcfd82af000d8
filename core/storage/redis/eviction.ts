import { withTimeout } from '../../util/timing';
import { type Client, serversOf } from './client';

const TRUST_MS = 60_000;
/** Connecting waits for the answer, and one silent master of a Cluster must not make that fail. */
const PATIENCE_MS = 1000;

/** A field of INFO from each master. A master that refuses the command is skipped. */
async function askMasters(client: Client, section: string, field: RegExp): Promise<string[]> {
	const answers = await Promise.all(
		serversOf(client).map((server) =>
			server.info(section).catch((error: unknown) => {
				if (error instanceof Error && error.name === 'ReplyError') return '';
				throw error;
			}),
		),
	);
	return answers.flatMap((info) => field.exec(info)?.[1] ?? []);
}

async function askEvictingPolicy(client: Client): Promise<string | undefined> {
	const policies = await askMasters(client, 'memory', /^maxmemory_policy:(\S+)/m);
	return policies.find((policy) => policy !== 'noeviction');
}

export async function mayHaveEvicted(client: Client): Promise<boolean> {
	const [policy, counts] = await Promise.all([
		askEvictingPolicy(client),
		askMasters(client, 'stats', /^evicted_keys:(\d+)/m),
	]);
	return policy !== undefined || counts.some((count) => Number(count) > 0);
}

export async function serverRun(client: Client): Promise<string> {
	return (await askMasters(client, 'server', /^run_id:(\S+)/m)).join();
}

/** Whether the server drops keys when it is full, which is asked now and then. */
export class EvictionWatch {
	private evictingPolicy?: string;
	private trustedUntil = 0;

	warning(): string | undefined {
		if (!this.evictingPolicy) return undefined;
		return `Redis has maxmemory-policy set to ${this.evictingPolicy}, so when it is full it can silently drop conversations, pauses and the record of who wrote where. Set maxmemory-policy to noeviction, and use Session Time to Live to bound the size.`;
	}

	isStale(): boolean {
		return performance.now() > this.trustedUntil;
	}

	/** Never fails. If the server does not answer, the previous answer is kept. */
	async refresh(client: Client): Promise<void> {
		this.trustedUntil = performance.now() + TRUST_MS;
		const asking = askEvictingPolicy(client).then((policy) => (this.evictingPolicy = policy));
		await withTimeout(asking, PATIENCE_MS).catch(() => {});
	}
}
