import { MemoryError, messageOf } from '../../util/errors';
import { explainNetworkFailure, TransientError, withoutSecrets } from '../network/failure';
import type { RedisConfig } from './config';
import { NEWER_FORMAT, OUTDATED_ACL } from './scripts/prelude';

/** What the manual's ACL has gained since 0.1.0. */
const ADDED_COMMANDS = '+lset +unlink +zadd +zrem +zscore +zcount +zrevrange +zscan';
const DENIED = /NOPERM|can't (run|access)|no permissions|ACL failure/;

export function explainFailure(error: unknown, config: RedisConfig): MemoryError {
	if (error instanceof MemoryError) return error;
	if (error instanceof Error && 'lastNodeError' in error && error.lastNodeError) {
		return explainFailure(error.lastNodeError, config);
	}
	const label = `Redis at ${config.hosts.map(({ host, port }) => `${host}:${port}`).join(', ')}`;
	const secrets = [config.password, config.sentinel?.password];
	const endpoint = { label, usesTls: !!config.tls, secrets };
	const message = messageOf(error);
	const said = `${label} said: ${withoutSecrets(message, endpoint).replace(/ script: \w+.*/, '')}`;

	if (/WRONGPASS|NOAUTH|invalid (username-)?password/.test(message)) {
		return new MemoryError(
			`${label} refused the user name or the password`,
			`Check both in the credential${config.sentinel ? ', and the Sentinel Password' : ''}.`,
		);
	}
	if (message.includes(NEWER_FORMAT)) {
		return new MemoryError(
			`${label} holds this session in a format from a newer release of this package`,
			'Update n8n-nodes-session-memory on this n8n. Nothing was changed.',
		);
	}
	if (message.includes(OUTDATED_ACL)) {
		return new MemoryError(
			`The memory needs sorted sets, which this user may not use on ${label}`,
			`Nothing was changed. Have an administrator run this:\nACL SETUSER ${config.user || 'default'} ${ADDED_COMMANDS}`,
		);
	}
	if (/^MISCONF/.test(message)) {
		return new MemoryError(
			`${label} cannot write to its disk, so nothing was stored`,
			"Its disk is probably full. Free some space, and see the server's log.",
		);
	}
	if (/WRONGTYPE/.test(message)) {
		return new MemoryError(
			`${label} holds another type of value under this key, so something else uses it`,
			'That value was left alone. Set another Key Prefix under Options.',
		);
	}
	if (DENIED.test(message)) {
		return new MemoryError(
			said,
			'Give the ACL user the commands and keys listed in docs/production.md.',
		);
	}
	if (/\bOOM\b/.test(message)) {
		return new MemoryError(
			`${label} is out of memory, so nothing was stored`,
			'Raise maxmemory, or set Session Time to Live or Max Stored Turns so that old chats go.',
		);
	}
	if (/DB index|SELECT is not allowed/.test(message)) {
		return new MemoryError(
			`${label} has no database number ${config.database}`,
			'Check the database number in the credential.',
		);
	}
	if (/^MOVED/.test(message) && config.mode !== 'cluster') {
		return new MemoryError(
			`${label} is part of a Cluster`,
			'Create a credential of the kind "Connection URL", with Deployment set to Cluster.',
		);
	}
	if (/cluster support disabled/.test(message)) {
		return new MemoryError(`${label} is not a Cluster`, 'Set Deployment to Single Server.');
	}
	if (/Protocol error/.test(message)) {
		return new MemoryError(`${label} is not a Redis server`, 'Check the port and the TLS setting.');
	}
	if (
		/READONLY|LOADING|BUSY|CLUSTERDOWN|TRYAGAIN|MASTERDOWN|redirections|slots cache/.test(message)
	) {
		return new TransientError(said, 'Check that the server is a running primary, then try again.');
	}
	const network = explainNetworkFailure(error, endpoint);
	if (network) return network;
	if (/sentinel|startup nodes/i.test(message)) {
		return new TransientError(
			said,
			'Check the hosts, the ports and, for Sentinel, the Master Name.',
		);
	}
	return new MemoryError(said, "Check the credential and the server's log.");
}
