import { setTimeout as sleep } from 'node:timers/promises';

import { codeOf, MemoryError, messageOf } from '../../util/errors';
import { TimeoutError } from '../../util/timing';

export const CONNECT_TIMEOUT_MS = 4000;
export const ANSWER_TIMEOUT_MS = 5000;
/** For work that grows with a session or a table, such as deleting it. */
export const SLOW_ANSWER_TIMEOUT_MS = 60_000;
export const IDLE_CLOSE_MS = 30_000;

/** With the timeouts above, a server that has gone silent is reported within 10 s. */
const RETRY_WINDOW_MS = 5500;
/** Long enough for other workers' idle connections to close. */
const LONGEST_WAIT_MS = IDLE_CLOSE_MS + 5000;

/** A temporary failure: the same operation is worth sending again on a new connection. */
export class TransientError extends MemoryError {}

/** The server is healthy, but has reached its connection limit. */
export class BusyError extends TransientError {}

export interface Endpoint {
	/** Such as "Postgres at db.example.com:5432". */
	label: string;
	/** Missing where the credential works both with and without TLS. */
	usesTls?: boolean;
	secrets: Array<string | undefined>;
}

/** The timeout for a request of this size, which grows by a second for each 256 KB. */
export function timeoutFor(bytes: number): number {
	return ANSWER_TIMEOUT_MS + bytes / 256;
}

export function withoutSecrets(text: string, endpoint: Endpoint): string {
	return endpoint.secrets.reduce<string>(
		(rest, secret) => (secret ? rest.replaceAll(secret, '***') : rest),
		text,
	);
}

/** Explains the failures that every network store shares: DNS, TCP and TLS. */
export function explainNetworkFailure(error: unknown, endpoint: Endpoint): MemoryError | undefined {
	const { label, usesTls } = endpoint;
	const text = `${codeOf(error)} ${messageOf(error)}`;
	const checkTls =
		usesTls === undefined
			? ''
			: ` Check too whether it expects TLS: the credential has TLS ${usesTls ? 'on' : 'off'}.`;
	if (/ENOTFOUND|EAI_AGAIN/.test(text)) {
		return new TransientError(
			`The host name of ${label} was not found`,
			'Check the host in the credential. It is a bare name, without a scheme or a port.',
		);
	}
	if (/ECONNREFUSED|EHOSTUNREACH|ENETUNREACH|EADDRNOTAVAIL/.test(text)) {
		return new TransientError(
			`Could not connect to ${label}: nothing answers on that host and port`,
			'Check the host and the port, and that the server is running. In Docker, "localhost" is the n8n container itself.',
		);
	}
	if (/ERR_TLS_CERT_ALTNAME/.test(text)) {
		return new MemoryError(
			`The TLS certificate of ${label} is for another host name`,
			'Use the host name that the certificate was issued for.',
		);
	}
	if (/SELF_SIGNED|UNABLE_TO_(VERIFY|GET_ISSUER)|CERT_/.test(text)) {
		return new MemoryError(
			`The TLS certificate of ${label} could not be verified (${codeOf(error)})`,
			`Create a credential of the kind "Connection URL" with your provider's CA certificate, or turn off certificate verification in the credential.`,
		);
	}
	if (/ERR_SSL|EPROTO/.test(text)) {
		return new MemoryError(`The TLS handshake with ${label} failed`, `Check the port.${checkTls}`);
	}
	if (error instanceof TimeoutError || /ETIMEDOUT|timeout/i.test(text)) {
		return new TransientError(
			`${label} did not answer in time`,
			`Check that the server is running, the host, the port and the firewall.${checkTls}`,
		);
	}
	if (/ECONNRESET|EPIPE|connection (terminated|is closed|error)|isn't writeable/i.test(text)) {
		return new TransientError(
			`${label} closed the connection`,
			`Check that the server is running, and the port.${checkTls}`,
		);
	}
	return undefined;
}

/**
 * Repeats an operation through a restart or a cut connection. Every write of every store is safe
 * to send twice. A server that was never reached is most likely misconfigured, and gets one retry.
 */
export async function withRetries<T>(
	attempt: (isRetry: boolean) => Promise<T>,
	wasEverReached: () => boolean,
): Promise<T> {
	const start = performance.now();
	const idleAtStart = performance.nodeTiming.idleTime;
	for (let failures = 0; ; failures++) {
		try {
			return await attempt(failures > 0);
		} catch (error) {
			const pause = Math.min(25 * 2 ** failures, 500);
			const elapsed = performance.now() - start + pause;
			// Time in which this process was too busy to hear an answer is not the server's fault.
			const waited = performance.nodeTiming.idleTime - idleAtStart + pause;
			const mayBeTemporary = waited < RETRY_WINDOW_MS && (failures === 0 || wasEverReached());
			const shouldRetry =
				elapsed < LONGEST_WAIT_MS && (mayBeTemporary || error instanceof BusyError);
			if (!(error instanceof TransientError) || !shouldRetry) throw error;
			await sleep(pause);
		}
	}
}
