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
import { CHAT_TABLE } from '../shared/stores/descriptors';

export class PostgresMemory implements INodeType {
	description: INodeTypeDescription = {
		...serverNode('postgres'),
		displayName: 'Postgres Memory',
		name: 'postgresMemory',
		icon: { light: 'file:postgresMemory.svg', dark: 'file:postgresMemory.dark.svg' },
		description: 'Keeps chats in Postgres, through restarts. Window or summary.',
		defaults: { name: 'Postgres Memory' },
		properties: [
			authentication('Postgres', 'As Supabase, Neon or RDS show it, with a CA certificate'),
			...sessionProperties,
			{
				displayName: 'Table Name',
				name: 'tableName',
				type: 'string',
				default: CHAT_TABLE,
				description:
					"Created if it does not exist. A table of n8n's Postgres Chat Memory works as it is. Write schema.table for another schema.",
			},
			...strategyProperties,
			sessionTtl(0),
			optionsFor('either'),
		],
	};

	methods = { credentialTest };

	async supplyData(this: ISupplyDataFunctions, itemIndex: number) {
		return await supply(this, itemIndex, serverKind(this, 'postgres'));
	}
}
