import type {
	ICredentialsDecrypted,
	INodeCredentialDescription,
	INodeCredentialTestResult,
} from 'n8n-workflow';

import { MemoryError, messageOf } from '../../../core/util/errors';
import { type StoreName, STORES } from './descriptors';

/** Declares a store's credential, if it has one. The editor asks for it when `parameter` has `value`. */
export function credentialsFor(
	store: StoreName,
	parameter: string,
	value: string,
): INodeCredentialDescription[] {
	const { credential } = STORES[store];
	return credential
		? [{ ...credential, required: true, displayOptions: { show: { [parameter]: [value] } } }]
		: [];
}

async function testConnection(connect: () => Promise<void>): Promise<INodeCredentialTestResult> {
	try {
		await connect();
		return { status: 'OK', message: 'Connection successful' };
	} catch (error) {
		const fix = error instanceof MemoryError ? `. ${error.fix}` : '';
		return { status: 'Error', message: messageOf(error) + fix };
	}
}

export const credentialTest = {
	testPostgresUrl: ({ data }: ICredentialsDecrypted) =>
		testConnection(async () => (await import('./postgres')).tryPostgresUrl({ url: '', ...data })),
	testRedisUrl: ({ data }: ICredentialsDecrypted) =>
		testConnection(async () => (await import('./redis')).tryRedisUrl({ url: '', ...data })),
};
