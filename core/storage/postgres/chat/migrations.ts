import { MemoryError } from '../../../util/errors';
import { createOnce, describeTables, keepPrivateSql, type TableFacts } from '../catalog';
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

/** Each only adds tables, so a worker on an older release goes on beside a newer one. */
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

const FORMAT = Math.max(...MIGRATIONS.map(({ format }) => format));
/** A table's comment, which even a role without rights to the table can read. */
const FORMAT_LABEL = 'n8n-nodes-session-memory format ';

function refuseNewerFormat(found: Iterable<TableFacts>, table: string): void {
	for (const { comment } of found) {
		const format = comment?.startsWith(FORMAT_LABEL) && Number(comment.slice(FORMAT_LABEL.length));
		if (!format || format <= FORMAT) continue;
		throw new MemoryError(
			`The tables of "${table}" are in format ${format}, from a newer release of this package`,
			'Update n8n-nodes-session-memory on this n8n. Nothing was changed.',
		);
	}
}

/**
 * Adds what later formats have to the tables of format 1. Where the role may not, gives the error
 * that says what an administrator must run.
 */
export async function migrate(query: Query, messagesTable: string, state: TableFacts) {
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

	refuseNewerFormat(found.values(), messagesTable);
	if (missingSql() && state.extensible) {
		await createOnce(query, missingSql());
		found = await describeTables(query, names);
	}
	if (names.every((name) => found.get(name)?.writable)) return undefined;
	const grant = `GRANT SELECT, INSERT, UPDATE, DELETE ON ${names.join(', ')} TO ${quoted(state.role)};`;
	return new MemoryError(
		`This needs more tables beside "${messagesTable}", which the Postgres user "${state.role}" may not create or use`,
		`Have an administrator run this:${missingSql()}\n${grant}`,
	);
}
