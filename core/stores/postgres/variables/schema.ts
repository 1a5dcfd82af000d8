import { ensureTable } from '../catalog';
import { companionName, quoted, type TableName } from '../names';
import type { Query } from '../query';

/** Quoted, for SQL. */
export interface VariableSchema {
	owners: string;
	values: string;
}

export async function ensureVariableSchema(query: Query, name: TableName): Promise<VariableSchema> {
	const { table } = name;
	const { schema } = await ensureTable(query, {
		...name,
		columns: { scope: /text/, key: /text/, version: /text/, expires_at: /timestamp/ },
		create: (owners) => `
CREATE TABLE ${owners} (
  scope text,
  key text,
  version text NOT NULL,
  expires_at timestamptz NOT NULL,
  PRIMARY KEY (scope, key)
);
CREATE INDEX ${quoted(companionName(table, 'idle'))} ON ${owners} (expires_at);`,
	});
	const owners = quoted(schema, table);
	await ensureTable(query, {
		schema,
		table: companionName(table, 'values'),
		columns: { name: /text/, data: /text/, file: /bytea/, expires_at: /timestamp/ },
		create: (values) => `
CREATE TABLE ${values} (
  scope text,
  key text,
  name text,
  data text NOT NULL,
  file bytea,
  expires_at timestamptz,
  PRIMARY KEY (scope, key, name),
  FOREIGN KEY (scope, key) REFERENCES ${owners} ON DELETE CASCADE
);
CREATE INDEX ${quoted(companionName(table, 'expiry'))} ON ${values} (expires_at) WHERE expires_at IS NOT NULL;`,
	});
	return { owners, values: quoted(schema, companionName(table, 'values')) };
}
