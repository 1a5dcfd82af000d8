import type { LookAlike, NamespaceGuesses } from '../../contract';
import { namespaceOf, withNamespace } from '../../keys';
import { fitsTextColumn } from '../keys';
import type { Query } from '../query';
import type { ChatSchema } from './schema';
import { quickOptions } from './sql';

export async function findLookAlike(
	query: Query,
	schema: ChatSchema,
	key: string,
	{ likely, except = [] }: NamespaceGuesses,
): Promise<LookAlike | undefined> {
	if (schema.keyType !== 'text' || !fitsTextColumn(key, schema.maxKeyChars)) return undefined;
	const keysUnder = (namespaces: string[]) =>
		namespaces
			.map((namespace) => withNamespace(key, namespace))
			.filter((candidate) => fitsTextColumn(candidate, schema.maxKeyChars));
	// Other suffixes sort right after "<key>__", so one index probe finds the first of them.
	const sql = schema.indexed
		? `SELECT candidate AS session_id FROM unnest($1::text[]) candidate, LATERAL (
  SELECT session_id FROM ${schema.messages} WHERE session_id >= candidate ORDER BY session_id LIMIT 1
) nearest WHERE nearest.session_id = candidate AND candidate <> ALL ($3::text[])
UNION ALL
(SELECT session_id FROM ${schema.messages} WHERE session_id > $2 AND session_id <> ALL ($3::text[])
  ORDER BY session_id LIMIT 20)`
		: `SELECT session_id FROM ${schema.messages}
WHERE (session_id = ANY ($1::text[]) OR starts_with(session_id, $2)) AND session_id <> ALL ($3::text[])
LIMIT 1`;
	const values = [keysUnder(likely), `${key}__`, keysUnder(except)];
	const rows = await query<{ session_id: string }>(sql, values, quickOptions(schema));
	const namespace = rows
		.map((row) => namespaceOf(row.session_id, key))
		.find((found) => found !== undefined);
	return namespace === undefined ? undefined : { namespace };
}
