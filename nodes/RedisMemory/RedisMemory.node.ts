import type { INodeType, INodeTypeDescription, ISupplyDataFunctions } from 'n8n-workflow';

import { serverKind, serverNode, supply } from '../shared/memory/node';
import { optionsFor } from '../shared/memory/options';
import {
	authentication,
	sessionProperties,
	sessionTtl,
	strategyProperties,
} from '../shared/memory/properties';
import { credentialTest } from '../shared/stores/credentials';
import { CHAT_PREFIX } from '../shared/stores/descriptors';

export class RedisMemory implements INodeType {
	description: INodeTypeDescription = {
		...serverNode('redis'),
		displayName: 'Redis Memory',
		name: 'redisMemory',
		icon: { light: 'file:redisMemory.svg', dark: 'file:redisMemory.dark.svg' },
		description: 'Keeps busy, short-lived chats in Redis. Window or summary.',
		defaults: { name: 'Redis Memory' },
		properties: [
			authentication('Redis', 'As Upstash shows it, or for Cluster, Sentinel or a CA certificate'),
			...sessionProperties,
			...strategyProperties,
			sessionTtl(0),
			optionsFor('either', {
				displayName: 'Key Prefix',
				name: 'keyPrefix',
				type: 'string',
				default: CHAT_PREFIX,
				description:
					"Put before every key in Redis. Delete this text to continue the conversations of n8n's Redis Chat Memory.",
			}),
		],
	};

	methods = { credentialTest };

	async supplyData(this: ISupplyDataFunctions, itemIndex: number) {
		return await supply(this, itemIndex, serverKind(this, 'redis'));
	}
}
