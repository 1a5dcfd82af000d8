import { MemoryError } from '../../../errors';
import { STAMP } from '../../../history/codec';
import { keyDigest, needsStandIn, standInFor } from '../../keys';
import { SLOW_ANSWER_TIMEOUT_MS } from '../../network/failure';
import { ensureTable } from '../catalog';
import type { Query, QueryOptions } from '../database';
import { companionName, quoted, type TableName } from '../names';

export interface ChatSchema {
	schema: string;
	table: string;
	/** Quoted, for SQL. */
	messages: string;
	state: string;
	keyType: 'text' | 'uuid' | 'bigint';
	maxKeyChars: number;
	hasCreatedAt: boolean;
	indexed: boolean;
}

/** Below what a b-tree entry can hold. */
const MAX_KEY_BYTES = 2000;
/** A stand-in needs this much to keep 128 bits of its digest. */
const MIN_STAND_IN_CHARS = 27;
const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;

const FIRST_ID = '(-9223372036854775807)';
const LAST_ID = '9223372036854775807';

export async function ensureChatSchema(query: Query, name: TableName): Promise<ChatSchema> {
	const { table } = name;
	const { schema, columns, hasTailIndex } = await ensureTable(query, {
		...name,
		columns: {
			id: /^(integer|bigint)$/,
			session_id: /^(character varying|text|uuid|integer|bigint)$/,
			message: /^jsonb?$/,
		},
		create: (messages) => `
CREATE TABLE ${messages} (
  id bigserial PRIMARY KEY,
  session_id varchar(255) NOT NULL,
  message jsonb NOT NULL,
  created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ${quoted(companionName(table, 'tail'))} ON ${messages} (session_id, id);`,
	});
	await ensureTable(query, {
		schema,
		table: companionName(table, 'state'),
		columns: {
			session_id: /text/,
			expires_at: /timestamp/,
			recent_turns: /uuid/,
			summary: /jsonb/,
		},
		create: (state) => `
CREATE TABLE ${state} (
  session_id text PRIMARY KEY,
  expires_at timestamptz,
  recent_turns uuid[] NOT NULL DEFAULT '{}',
  summary jsonb
);
CREATE INDEX ${quoted(companionName(table, 'expiry'))} ON ${state} (expires_at) WHERE expires_at IS NOT NULL;`,
	});
	const type = columns.session_id?.type ?? '';
	return {
		schema,
		table,
		messages: quoted(schema, table),
		state: quoted(schema, companionName(table, 'state')),
		keyType: type === 'uuid' ? 'uuid' : type.includes('int') ? 'bigint' : 'text',
		maxKeyChars: columns.session_id?.maxChars ?? Infinity,
		hasCreatedAt: columns.created_at?.type.startsWith('timestamp') ?? false,
		indexed: hasTailIndex,
	};
}

export function fitsTextColumn(key: string, maxChars: number): boolean {
	if (needsStandIn(key) || key.includes('\0') || Buffer.byteLength(key) > MAX_KEY_BYTES)
		return false;
	return key.length <= maxChars || [...key].length <= maxChars;
}

function uuidFor(key: string): string {
	if (UUID.test(key)) return key.toLowerCase();
	const hex = keyDigest(key).toString('hex');
	return hex.slice(0, 32).replace(/(.{8})(.{4}).(.{3}).(.{3})/, '$1-$2-8$3-8$4-');
}

/** The value of `session_id` for a key, in this table. */
export function sessionIdFor(key: string, { keyType, maxKeyChars, table }: ChatSchema): string {
	if (keyType === 'uuid') return uuidFor(key);
	if (keyType === 'bigint' ? /^(0|-?[1-9]\d{0,17})$/.test(key) : fitsTextColumn(key, maxKeyChars)) {
		return key;
	}
	if (keyType === 'text' && maxKeyChars >= MIN_STAND_IN_CHARS) return standInFor(key, maxKeyChars);
	throw new MemoryError(
		`The session key does not fit the column "session_id" of "${table}"`,
		"Change the column's type to text, or choose another Table Name.",
	);
}

/** The session's key in a statement on the messages table. It is always parameter $1. */
export function keySql({ keyType }: ChatSchema): string {
	return `$1::text::${keyType}`;
}

/**
 * A FROM clause for the session's first rows, in one direction, between two IDs. With an equality
 * on the key, the planner may walk the primary key through other sessions' rows, or sort the
 * whole session. Row comparisons on a value that it cannot see leave it only the index.
 */
export function sliceSql(
	schema: ChatSchema,
	direction: 'ASC' | 'DESC',
	limit: number,
	{ above = FIRST_ID, below = LAST_ID } = {},
): string {
	const key = keySql(schema);
	const where = schema.indexed
		? `(session_id, id) > ((SELECT ${key}), ${above}) AND (session_id, id) < ((SELECT ${key}), ${below})`
		: `session_id = ${key} AND id > ${above} AND id < ${below}`;
	const order = `ORDER BY session_id ${direction}, id ${direction}`;
	return `FROM ${schema.messages} WHERE ${where} ${order} LIMIT ${limit}`;
}

/** Whether we wrote the session's newest row. A session that another writer continued never expires. */
export function lastWriterIsUsSql(schema: ChatSchema): string {
	return `coalesce((SELECT message -> '${STAMP}' IS NOT NULL ${sliceSql(schema, 'DESC', 1)}), true)`;
}

export function expiredSql(schema: ChatSchema): string {
	return `EXISTS (SELECT FROM ${schema.state}
  WHERE session_id = $1 AND expires_at <= now() AND ${lastWriterIsUsSql(schema)})`;
}

/** For statements that read little, once the index is there. */
export function quick(schema: ChatSchema): QueryOptions {
	return schema.indexed ? { prepare: true } : SLOW;
}

export const SLOW: QueryOptions = { timeoutMs: SLOW_ANSWER_TIMEOUT_MS };
