// Authentication for the inbox. The password loads the page, and requests for data need the token that is
// inside the page. This stops cross-site requests, which carry only the browser's stored password.
import { createHmac, hash, timingSafeEqual } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';

import type { IWebhookFunctions } from 'n8n-workflow';

import type { CacheKind, Runtime } from '../../core/runtime/runtime';

const TOKEN_LASTS_MS = 12 * 3_600_000;
const FREE_TRIES = 3;
const FIRST_DELAY_MS = 250;
const LONGEST_DELAY_MS = 8000;
const RESET_AFTER_MS = 15 * 60_000;
const MAX_QUEUED = 20;

function constantTimeEquals(given: string, expected: string): boolean {
	return timingSafeEqual(hash('sha256', given, 'buffer'), hash('sha256', expected, 'buffer'));
}

export class Login {
	constructor(
		private readonly userAndPassword: string,
		private readonly salt: string,
	) {}

	/** Undefined when the node has no credential, or one with an empty password. */
	static async of(ctx: IWebhookFunctions): Promise<Login | undefined> {
		const { user, password } = await ctx
			.getCredentials<{ user?: string; password?: string }>('httpBasicAuth')
			.catch(() => ({ user: '', password: '' }));
		if (!password) return undefined;
		const { id, credentials } = ctx.getNode();
		// The salt is unknown to outsiders, so they cannot test passwords by forging tokens.
		const salt = [ctx.getInstanceId(), ctx.getWorkflow().id, id, credentials?.httpBasicAuth?.id];
		return new Login(`${user ?? ''}:${password}`, JSON.stringify(salt));
	}

	acceptsHeader(authorization: string): boolean {
		const [, encoded = ''] = /^basic +(\S+)$/i.exec(authorization) ?? [];
		const given = Buffer.from(encoded, 'base64');
		// WebKit sends a password in Latin-1, whichever encoding it was asked for.
		return [given.toString('utf8'), given.toString('latin1')].some((text) =>
			constantTimeEquals(text.normalize(), this.userAndPassword.normalize()),
		);
	}

	private sign(text: string): Buffer {
		return createHmac('sha256', this.salt + this.userAndPassword)
			.update(text)
			.digest();
	}

	token(expiresAt = Date.now() + TOKEN_LASTS_MS): string {
		return `${expiresAt}.${this.sign(String(expiresAt)).toString('base64url')}`;
	}

	draftKey(): string {
		return this.sign('drafts').toString('hex');
	}

	acceptsToken(token: unknown): boolean {
		if (typeof token !== 'string') return false;
		const expiresAt = Number.parseInt(token);
		return expiresAt > Date.now() && constantTimeEquals(token, this.token(expiresAt));
	}
}

interface Tries {
	failures: number;
	lastFailureAt: number;
	queued: number;
	latest: Promise<unknown>;
}

const TRIES: CacheKind<Tries> = { maxBytes: 2 ** 22 };

/**
 * Checks a client's login attempts one at a time, with exponential back-off after a few failures. A correct
 * password is delayed too, or a quick answer would reveal it.
 */
export async function throttleLogin(
	runtime: Runtime,
	client: string,
	isRight: () => boolean,
	wait: (ms: number) => Promise<unknown> = sleep,
): Promise<boolean | 'tooMany'> {
	const cache = runtime.cache(TRIES);
	const tries = cache.get(client) ?? {
		failures: 0,
		lastFailureAt: 0,
		queued: 0,
		latest: Promise.resolve(),
	};
	cache.set(client, tries);
	if (tries.queued >= MAX_QUEUED) return 'tooMany';
	tries.queued++;
	const outcome = tries.latest.then(async () => {
		if (runtime.now() - tries.lastFailureAt > RESET_AFTER_MS) tries.failures = 0;
		const delay = Math.min(FIRST_DELAY_MS * 2 ** (tries.failures - FREE_TRIES), LONGEST_DELAY_MS);
		const remaining = tries.lastFailureAt + delay - runtime.now();
		if (tries.failures >= FREE_TRIES && remaining > 0) await wait(remaining);
		tries.queued--;
		if (isRight()) return true;
		tries.failures++;
		tries.lastFailureAt = runtime.now();
		return false;
	});
	tries.latest = outcome;
	return await outcome;
}
