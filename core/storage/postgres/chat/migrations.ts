import { MemoryError } from '../../../util/errors';
import { createOnce, describeTables, keepPrivateSql, type TableFacts } from '../catalog';
import { GRANT_RIGHTS } from '../failures';
import { companionName, quoted } from '../names';
import type { Query } from '../query';

type NameOf = (suffix: string) => string;

interface Migration {
	format: number;
	/** By suffix, how each table that it adds is created. */
	tables: Record<string, (table: NameOf, index: NameOf) => string>;
}

const documentsOf = (owners: string, suffix: string) => (table: NameOf, index: NameOf) => `
CREATE TABLE ${table(suffix)} (
  session_id text REFERENCES ${table(owners)} ON DELETE CASCADE,
  name text,
  version text NOT NULL,
  value bytea NOT NULL,
  terms jsonb NOT NULL,
  PRIMARY KEY (session_id, name)
);
CREATE INDEX ${index(`${suffix}_due`)} ON ${table(suffix)} (((terms ->> 'expiresAt')::float8))
  WHERE terms ? 'expiresAt';`;

/** The tables that later formats added to those of format 1. */
const MIGRATIONS: Migration[] = [
	{
		format: 2,
		tables: {
			documents: documentsOf('state', 'documents'),
			// A shelf is kept as a session that never has messages.
			shelves: (table) => `
CREATE TABLE ${table('shelves')} (LIKE ${table('state')} INCLUDING DEFAULTS INCLUDING INDEXES);`,
			shelved: documentsOf('shelves', 'shelved'),
			listings: (table, index) => `
CREATE TABLE ${table('listings')} (
  session_id text COLLATE "C",
  directory text COLLATE "C",
  at bigint NOT NULL,
  PRIMARY KEY (session_id, directory)
);
CREATE INDEX ${index('listings_order')} ON ${table('listings')} (directory, at, session_id);`,
		},
	},
];

export const FORMAT = 4;
/** A table's comment, which even a role without rights to the table can read. */
const FORMAT_LABEL = 'n8n-nodes-session-memory format ';

function formatOf({ comment }: TableFacts): number {
	const label = comment?.startsWith(FORMAT_LABEL) ? comment.slice(FORMAT_LABEL.length) : '';
	return Number(label) || 1;
}

/** Records that the migrations are done. Earlier releases refuse tables with this label. */
export async function labelWithFormat(query: Query, documentsTable: string): Promise<void> {
	await query(`COMMENT ON TABLE ${documentsTable} IS '${FORMAT_LABEL}${FORMAT}'`);
}

/** Creates the missing tables. If the role may not create or use them, throws the SQL that an administrator must run. */
export async function ensureAddedTables(query: Query, messagesTable: string, state: TableFacts) {
	const table: NameOf = (suffix) => quoted(state.schema, companionName(messagesTable, suffix));
	const index: NameOf = (suffix) => quoted(companionName(messagesTable, suffix));
	const steps = MIGRATIONS.flatMap(({ format, tables }) =>
		Object.entries(tables).map(([suffix, create]) => {
			const name = table(suffix);
			const label = `\nCOMMENT ON TABLE ${name} IS '${FORMAT_LABEL}${format}';`;
			return { name, sql: create(table, index) + label + keepPrivateSql(name) };
		}),
	);
	const names = steps.map(({ name }) => name);
	let found = await describeTables(query, names);
	const missingSql = () => steps.flatMap(({ name, sql }) => (found.has(name) ? [] : sql)).join('');

	const format = Math.max(1, ...[...found.values()].map(formatOf));
	if (format > FORMAT) {
		throw new MemoryError(
			`The tables of "${messagesTable}" are in format ${format}, from a newer release of this package`,
			'Update n8n-nodes-session-memory on this n8n. Nothing was changed.',
		);
	}
	if (missingSql() && state.extensible) {
		await createOnce(query, missingSql());
		found = await describeTables(query, names);
	}
	if (names.every((name) => found.get(name)?.writable))
		return { format, isOwner: found.get(table('documents'))?.owned ?? false };
	// Granting only the added tables would not help a role that lacks format 1's tables too.
	if (!state.writable) {
		throw new MemoryError(
			`The Postgres user "${state.role}" may not read and write the tables of "${messagesTable}" (permission denied)`,
			GRANT_RIGHTS,
		);
	}
	const grant = `GRANT SELECT, INSERT, UPDATE, DELETE ON ${names.join(', ')} TO ${quoted(state.role)};`;
	throw new MemoryError(
		`The memory needs more tables beside "${messagesTable}", which the Postgres user "${state.role}" may not create or use`,
		`Nothing was changed. Have an administrator run this:${missingSql()}\n${grant}`,
	);
}
