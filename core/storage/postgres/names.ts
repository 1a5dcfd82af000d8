import { hash } from 'node:crypto';

import { MemoryError } from '../../util/errors';

export interface TableName {
	schema?: string;
	table: string;
}

const MAX_NAME_CHARS = 63;

/** The names that n8n's Postgres memory node accepts, lower-cased as it does. */
export function parseTableName(typed: string): TableName {
	const [, schema, table] =
		/^(?:([a-z_][\w$]*)\.)?([a-z_][\w$]*)$/.exec(typed.trim().toLowerCase()) ?? [];
	if (!table) {
		throw new MemoryError(
			`"${typed.slice(0, 100)}" is not a valid table name`,
			'Use letters a to z, digits and underscores, starting with a letter. "schema.table" works too.',
		);
	}
	return { schema: schema?.slice(0, MAX_NAME_CHARS), table: table.slice(0, MAX_NAME_CHARS) };
}

export function quoted(...parts: Array<string | undefined>): string {
	return parts.flatMap((part) => (part ? `"${part.replaceAll('"', '""')}"` : [])).join('.');
}

/**
 * The name of a table or index that accompanies a table. A long name gets a hash, because Postgres
 * would truncate it and two could collide.
 */
export function companionName(table: string, suffix: string): string {
	const name = `${table}_sm_${suffix}`;
	if (name.length <= MAX_NAME_CHARS) return name;
	const digest = hash('sha256', table).slice(0, 8);
	return `${table.slice(0, 32)}_${digest}_sm_${suffix}`;
}
