import type { Duplex } from 'node:stream';

import type { SSHCredentials, SSHTunnelFunctions } from 'n8n-workflow';

import { CONNECT_TIMEOUT_MS, TransientError } from '../../../core/storage/network/failure';
import { tidyPem } from '../../../core/storage/network/pem';
import type { Tunnel } from '../../../core/storage/postgres/config';
import { MemoryError, messageOf } from '../../../core/util/errors';
import { withTimeout } from '../../../core/util/timing';

function settingsOf(fields: SSHCredentials): SSHCredentials {
	const common = { sshHost: fields.sshHost, sshPort: fields.sshPort, sshUser: fields.sshUser };
	if (fields.sshAuthenticateWith === 'password') {
		return { ...common, sshAuthenticateWith: 'password', sshPassword: fields.sshPassword };
	}
	const { privateKey, passphrase } = fields;
	const key = tidyPem(privateKey) || privateKey;
	return { ...common, sshAuthenticateWith: 'privateKey', privateKey: key, passphrase };
}

function explain(error: unknown, server: string): MemoryError {
	if (/authentication|privateKey|passphrase/i.test(messageOf(error))) {
		return new MemoryError(
			`Could not log in to the SSH server at ${server}`,
			'Check the SSH user, and the password or the private key and its passphrase.',
		);
	}
	return new TransientError(
		`Could not reach the SSH server at ${server}`,
		'Check the SSH host and port in the credential.',
	);
}

/**
 * Opens a tunnel with n8n's own SSH clients. The helpers are detached from their context, so that a pool
 * keeps no execution in memory.
 */
export function sshTunnel(helpers: SSHTunnelFunctions, fields: SSHCredentials): Tunnel {
	const getSSHClient = helpers.getSSHClient.bind(undefined);
	const updateLastUsed = helpers.updateLastUsed.bind(undefined);
	const settings = settingsOf(fields);
	const server = `${settings.sshHost}:${settings.sshPort}`;
	return {
		settings,
		async open(host, port) {
			// Shorter than pg's own wait, so that the error names the SSH server.
			const connecting = withTimeout(getSSHClient(settings), CONNECT_TIMEOUT_MS - 500);
			const client = await connecting.catch((error: unknown) => {
				throw explain(error, server);
			});
			const channel = await new Promise<Duplex>((resolve, reject) => {
				const refused = new TransientError(
					`The SSH server at ${server} could not connect to Postgres at ${host}:${port}`,
					'Check the host and the port, as seen from the SSH server, and that it allows TCP forwarding.',
				);
				client.forwardOut('127.0.0.1', 0, host, port, (error, opened) =>
					error ? reject(refused) : resolve(opened),
				);
			});
			// n8n closes SSH clients that it thinks are idle.
			return channel.pause().on('data', () => updateLastUsed(client));
		},
	};
}
