import type { LookAlike } from '../../contract';
import { namespaceOf, withNamespace } from '../../keys';
import { fitsTextColumn } from '../keys';
import type { Query } from '../query';
import type { ChatSchema } from './schema';
import { quick } from './sql';

export async function findLookAlike(
	query: Query,
	schema: ChatSchema,
	key: string,
	likelyNamespaces: string[],
): Promise<LookAlike | undefined> {
	if (schema.keyType !== 'text' || !fitsTextColumn(key, schema.maxKeyChars)) return undefined;
	const likely = likelyNamespaces
		.map((namespace) => withNamespace(key, namespace))
		.filter((candidate) => fitsTextColumn(candidate, schema.maxKeyChars));
	// Other suffixes sort right after "<key>__", so one index probe finds the first of them.
	const sql = schema.indexed
		? `SELECT candidate AS session_id FROM unnest($1::text[]) candidate, LATERAL (
  SELECT session_id FROM ${schema.messages} WHERE session_id >= candidate ORDER BY session_id LIMIT 1
) nearest WHERE nearest.session_id = candidate
UNION ALL
(SELECT session_id FROM ${schema.messages} WHERE session_id > $2 ORDER BY session_id LIMIT 20)`
		: `SELECT session_id FROM ${schema.messages}
WHERE session_id = ANY ($1::text[]) OR starts_with(session_id, $2) LIMIT 1`;
	const rows = await query<{ session_id: string }>(sql, [likely, `${key}__`], quick(schema));
	const namespace = rows
		.map((row) => namespaceOf(row.session_id, key))
		.find((found) => found !== undefined);
	return namespace === undefined ? undefined : { namespace };
}
