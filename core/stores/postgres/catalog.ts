import { MemoryError } from '../../errors';
import type { Query } from './database';
import { AlreadyCreatedError } from './failures';
import { quoted } from './names';

export interface TableFacts {
	schema: string;
	columns: Record<string, { type: string; maxChars: number | null } | undefined>;
	/** A valid b-tree starts with (session_id, id). */
	hasTailIndex: boolean;
	/** Row-level security is on without any policy, so this role would see an empty table. */
	hidden: boolean;
}

const DESCRIBE = `
SELECT n.nspname AS schema,
  (SELECT coalesce(json_object_agg(attname, json_build_object(
      'type', atttypid::regtype::text,
      'maxChars', CASE WHEN atttypid = 'varchar'::regtype AND atttypmod > 0 THEN atttypmod - 4 END)), '{}')
    FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped) AS columns,
  EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisvalid AND indpred IS NULL
    AND pg_get_indexdef(indexrelid) ~ ' USING btree \\(session_id, id[,)]') AS "hasTailIndex",
  row_security_active(c.oid) AND NOT EXISTS (SELECT FROM pg_policy WHERE polrelid = c.oid) AS hidden
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.oid = to_regclass($1)`;

/** Supabase grants its public API roles every new table, and may be told to do so again later. */
function keepPrivate(table: string): string {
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

export interface TableSpec {
	schema?: string;
	table: string;
	/** For each column that must exist, the types that it may have. */
	columns: Record<string, RegExp>;
	create(table: string): string;
}

function check(facts: TableFacts, { table, columns }: TableSpec): void {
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
				fix,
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
	let [facts] = await query<TableFacts>(DESCRIBE, [name]);
	if (!facts) {
		// Several statements in one query are one transaction.
		const clash = await query(spec.create(name) + keepPrivate(name)).then(
			() => undefined,
			(error: unknown) => {
				if (error instanceof AlreadyCreatedError) return error;
				throw error;
			},
		);
		[facts] = await query<TableFacts>(DESCRIBE, [name]);
		if (!facts) throw clash ?? new MemoryError(`The table ${name} was dropped`, 'Try again.');
	}
	check(facts, spec);
	return facts;
}
