import type { Client } from './client';

const TRUST_MS = 60_000;
/** A slower answer says less about when the server gave it, so it is trusted only briefly. */
const PROMPT_ANSWER_MS = 100;
const BRIEF_TRUST_MS = 2000;

/** INFO comes first, because an ACL that is set up from the manual has it. */
async function askTime(client: Client): Promise<number> {
	const info = await client.info('server').catch(() => '');
	const microseconds = /^server_time_usec:(\d+)/m.exec(info)?.[1];
	if (microseconds) return Number(microseconds) / 1000;
	const [seconds, rest] = await client.time();
	return Number(seconds) * 1000 + Number(rest) / 1000;
}

/** The server's time. It is fetched now and then, and advanced in between with the monotonic clock. */
export class ServerClock {
	private offset?: number;
	private trustedUntil = 0;

	now(): number {
		return Math.floor(this.offset === undefined ? Date.now() : performance.now() + this.offset);
	}

	isStale(): boolean {
		return performance.now() > this.trustedUntil;
	}

	/** Never fails. If the server does not reveal its time, this worker's clock is used. */
	async set(client: Client): Promise<void> {
		const asked = performance.now();
		this.trustedUntil = asked + TRUST_MS;
		const time = await askTime(client).catch(() => undefined);
		if (time === undefined) return;
		const answered = performance.now();
		const isPrompt = answered - asked < PROMPT_ANSWER_MS;
		// The server read its clock between those two moments. A late answer only bounds the offset.
		const least = time - answered;
		const most = time - asked;
		this.offset = isPrompt
			? (least + most) / 2
			: Math.min(Math.max(this.offset ?? least, least), most);
		if (!isPrompt) this.trustedUntil = answered + BRIEF_TRUST_MS;
	}
}
