import type { INodeProperties } from 'n8n-workflow';

export const tlsFields: INodeProperties[] = [
	{
		displayName: 'CA Certificate',
		name: 'caCertificate',
		type: 'string',
		typeOptions: { rows: 4 },
		default: '',
		placeholder: '-----BEGIN CERTIFICATE-----',
		description:
			'For a provider with its own certificate authority, such as Supabase or RDS. With one, the connection uses TLS and the server is verified.',
	},
	{
		displayName: 'Ignore SSL Issues (Insecure)',
		name: 'allowUnauthorizedCerts',
		type: 'boolean',
		default: false,
		description: "Whether to connect even when the server's certificate cannot be verified",
	},
];
