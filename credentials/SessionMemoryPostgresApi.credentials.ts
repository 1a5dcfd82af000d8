import type { ICredentialType, INodeProperties } from 'n8n-workflow';

import { tlsFields } from './tls-fields';

export class SessionMemoryPostgresApi implements ICredentialType {
	name = 'sessionMemoryPostgresApi';

	displayName = 'Session Memory Postgres API';

	documentationUrl = 'https://www.postgresql.org/docs/current/libpq-connect.html';

	icon = {
		light: 'file:../nodes/PostgresMemory/postgresMemory.svg',
		dark: 'file:../nodes/PostgresMemory/postgresMemory.dark.svg',
	} as const;

	properties: INodeProperties[] = [
		{
			displayName: 'Connection URL',
			name: 'url',
			type: 'string',
			typeOptions: { password: true },
			default: '',
			required: true,
			placeholder: 'postgresql://user:password@host:5432/database',
			description: 'Paste it as your provider shows it, with your password filled in',
		},
		...tlsFields,
		{
			displayName: 'Maximum Number of Connections',
			name: 'maxConnections',
			type: 'number',
			typeOptions: { minValue: 1, numberPrecision: 0 },
			default: 10,
			description: 'For each n8n process',
		},
	];
}
