import { MemoryError } from '../../util/errors';
import { AlreadyCreatedError } from './failures';
import { quoted } from './names';
import type { Query } from './query';

export interface TableFacts {
	schema: string;
	columns: Record<string, { type: string; maxChars: number | null } | undefined>;
	comment: string | null;
	/** A valid b-tree starts with (session_id, id). */
	hasTailIndex: boolean;
	/** Row-level security is on without any policy, so this role would see an empty table. */
	hidden: boolean;
	/** This role may select, insert, update and delete. */
	writable: boolean;
	/** This role may create tables that refer to this one. */
	extensible: boolean;
	/** This role owns the table, and so may change its comment. */
	owned: boolean;
	role: string;
}

const DESCRIBE = `
SELECT name, n.nspname AS schema, current_user AS role, obj_description(c.oid, 'pg_class') AS comment,
  (SELECT coalesce(json_object_agg(attname, json_build_object(
      'type', atttypid::regtype::text,
      'maxChars', CASE WHEN atttypid = 'varchar'::regtype AND atttypmod > 0 THEN atttypmod - 4 END)), '{}')
    FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped) AS columns,
  EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisvalid AND indpred IS NULL
    AND pg_get_indexdef(indexrelid) ~ ' USING btree \\(session_id, id[,)]') AS "hasTailIndex",
  row_security_active(c.oid) AND NOT EXISTS (SELECT FROM pg_policy WHERE polrelid = c.oid) AS hidden,
  (SELECT bool_and(has_table_privilege(c.oid, privilege))
    FROM unnest('{SELECT,INSERT,UPDATE,DELETE}'::text[]) privilege) AS writable,
  has_schema_privilege(n.oid, 'CREATE') AND has_table_privilege(c.oid, 'REFERENCES') AS extensible,
  pg_has_role(c.relowner, 'USAGE') AS owned
FROM unnest($1::text[]) name
JOIN pg_class c ON c.oid = to_regclass(name) JOIN pg_namespace n ON n.oid = c.relnamespace`;

/** Those of the tables that exist, by their quoted names. */
export async function describeTables(query: Query, names: string[]) {
	const rows = await query<TableFacts & { name: string }>(DESCRIBE, [names]);
	return new Map<string, TableFacts>(rows.map((row) => [row.name, row]));
}

/** Supabase grants its public API roles every new table, and may be told to do so again later. */
export function keepPrivateSql(table: string): string {
	return `
ALTER TABLE ${table} ENABLE ROW LEVEL SECURITY;
CREATE POLICY not_public ON ${table} USING (current_user NOT IN ('anon', 'authenticated'));
DO '
DECLARE api_role name;
BEGIN
  FOR api_role IN SELECT rolname FROM pg_roles WHERE rolname IN (''anon'', ''authenticated'') LOOP
    EXECUTE ''REVOKE ALL ON ${table.replaceAll("'", "''''")} FROM '' || api_role;
  END LOOP;
END';`;
}

/** Runs statements as one transaction. Returns the error if another worker was there first. */
export async function createOnce(query: Query, sql: string): Promise<MemoryError | undefined> {
	try {
		await query(sql);
		return undefined;
	} catch (error) {
		if (error instanceof AlreadyCreatedError) return error;
		throw error;
	}
}

export interface TableSpec {
	schema?: string;
	table: string;
	/** For each column that must exist, the types that it may have. */
	columns: Record<string, RegExp>;
	create(table: string): string;
	/** Advice for a column of another type, where a new table is not the only way out. */
	adviceFor?: (column: string, facts: TableFacts) => string | undefined;
}

function check(facts: TableFacts, { table, columns, adviceFor }: TableSpec): void {
	const missing = Object.keys(columns).filter((column) => !facts.columns[column]);
	const fix = 'Choose another Table Name. A table that does not exist is created for you.';
	if (missing.length > 0) {
		throw new MemoryError(`The table "${table}" has no column "${missing.join('" or "')}"`, fix);
	}
	for (const [column, allowed] of Object.entries(columns)) {
		const type = facts.columns[column]?.type ?? '';
		if (!allowed.test(type)) {
			throw new MemoryError(
				`The column "${column}" of "${table}" has the unsupported type ${type}`,
				adviceFor?.(column, facts) ?? fix,
			);
		}
	}
	if (facts.hidden) {
		throw new MemoryError(
			`Row-level security hides every row of "${table}" from this user`,
			"Connect as the table's owner, or add a policy for this user.",
		);
	}
}

/** Looks before it creates, so a role without CREATE rights can use tables made for it. */
export async function ensureTable(query: Query, spec: TableSpec): Promise<TableFacts> {
	const name = quoted(spec.schema, spec.table);
	const describe = async () => (await describeTables(query, [name])).get(name);
	let facts = await describe();
	if (!facts) {
		const clash = await createOnce(query, spec.create(name) + keepPrivateSql(name));
		facts = await describe();
		if (!facts) throw clash ?? new MemoryError(`The table ${name} was dropped`, 'Try again.');
	}
	check(facts, spec);
	return facts;
}
