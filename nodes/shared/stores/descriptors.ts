// One descriptor for each store. Its fields, its credential and its wiring follow from it.
import type { NodeContext } from '../parameters';
import type { Backend } from './backend';

export interface Place {
	label: string;
	parameter: 'tableName' | 'keyPrefix';
	/** The default table or key prefix for conversations, and below for variables. */
	chats: string;
	variables: string;
}

export interface StoreDescriptor {
	label: string;
	credential?: { name: string; testedBy?: string };
	place?: Place;
	/** Each driver loads when it is first used. */
	open(ctx: NodeContext, itemIndex: number): Promise<Backend>;
}

export const CHAT_TABLE = 'n8n_chat_histories';
export const CHAT_PREFIX = 'chat:';
export const VARIABLES_TABLE = 'n8n_memory_variables';
export const VARIABLES_PREFIX = 'vars:';

const TABLE: Place = {
	label: 'Table Name',
	parameter: 'tableName',
	chats: CHAT_TABLE,
	variables: VARIABLES_TABLE,
};

const KEY_PREFIX: Place = {
	label: 'Key Prefix',
	parameter: 'keyPrefix',
	chats: CHAT_PREFIX,
	variables: VARIABLES_PREFIX,
};

const DESCRIPTORS = {
	file: {
		label: 'File',
		open: async (ctx) => (await import('./local-backends')).localBackend(ctx, 'file'),
	},
	inProcess: {
		label: 'In Process',
		open: async (ctx) => (await import('./local-backends')).localBackend(ctx, 'inProcess'),
	},
	postgres: {
		label: 'Postgres',
		credential: { name: 'postgres' },
		place: TABLE,
		open: async (ctx, item) => (await import('./postgres')).postgresBackend(ctx, 'postgres', item),
	},
	postgresUrl: {
		label: 'Postgres (Connection URL)',
		credential: { name: 'sessionMemoryPostgresApi', testedBy: 'testPostgresUrl' },
		place: TABLE,
		open: async (ctx, item) =>
			(await import('./postgres')).postgresBackend(ctx, 'postgresUrl', item),
	},
	redis: {
		label: 'Redis',
		credential: { name: 'redis' },
		place: KEY_PREFIX,
		open: async (ctx, item) => (await import('./redis')).redisBackend(ctx, 'redis', item),
	},
	redisUrl: {
		label: 'Redis (Connection URL)',
		credential: { name: 'sessionMemoryRedisApi', testedBy: 'testRedisUrl' },
		place: KEY_PREFIX,
		open: async (ctx, item) => (await import('./redis')).redisBackend(ctx, 'redisUrl', item),
	},
} satisfies Record<string, StoreDescriptor>;

export type StoreName = keyof typeof DESCRIPTORS;

export const STORES: Record<StoreName, StoreDescriptor> = DESCRIPTORS;
export const STORE_NAMES = Object.keys(STORES) as StoreName[];

export function isLocal(store: StoreName): boolean {
	return store === 'file' || store === 'inProcess';
}

/**
 * The unevaluated table name or key prefix. An empty key prefix is valid, while an empty table name means the
 * default.
 */
export function placeSpec(
	store: StoreName,
	kind: 'chats' | 'variables',
	typed: Record<string, unknown>,
) {
	const { place } = STORES[store];
	if (!place) return undefined;
	const raw = typed[place.parameter];
	return { label: place.label, raw: (place === TABLE ? raw || undefined : raw) ?? place[kind] };
}
