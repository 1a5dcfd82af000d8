import type { ICredentialType, INodeProperties } from 'n8n-workflow';

import { tlsFields } from './tls-fields';

export class SessionMemoryRedisApi implements ICredentialType {
	name = 'sessionMemoryRedisApi';

	displayName = 'Session Memory Redis API';

	documentationUrl = 'https://redis.io/docs/latest/develop/tools/cli/';

	icon = {
		light: 'file:../nodes/RedisMemory/redisMemory.svg',
		dark: 'file:../nodes/RedisMemory/redisMemory.dark.svg',
	} as const;

	properties: INodeProperties[] = [
		{
			displayName: 'Deployment',
			name: 'mode',
			type: 'options',
			options: [
				{ name: 'Single Server', value: 'single' },
				{ name: 'Cluster', value: 'cluster' },
				{ name: 'Sentinel', value: 'sentinel' },
			],
			default: 'single',
		},
		{
			displayName: 'Connection URL',
			name: 'url',
			type: 'string',
			typeOptions: { password: true },
			default: '',
			required: true,
			placeholder: 'rediss://user:password@host:6379',
			description:
				'Paste it as your provider shows it. For Cluster nodes or Sentinels, list the hosts: redis://:password@host1:port,host2:port.',
		},
		{
			displayName: 'Master Name',
			name: 'sentinelName',
			type: 'string',
			default: 'mymaster',
			displayOptions: { show: { mode: ['sentinel'] } },
		},
		{
			displayName: 'Sentinel Password',
			name: 'sentinelPassword',
			type: 'string',
			typeOptions: { password: true },
			default: '',
			description: 'Only if the Sentinels have a password of their own',
			displayOptions: { show: { mode: ['sentinel'] } },
		},
		...tlsFields,
	];
}
