// Imports the output of Export User. That is written for a person to read and has no IDs of messages,
// so a conversation that already has something of the user is passed over.
import { randomUUID } from 'node:crypto';

import { listUnder } from '../../conversation/turn-start';
import { Facts, storeFacts } from '../../features/facts/document';
import {
	asFactText,
	type Fact,
	MAX_FACT_CHARS,
	newFactId,
	type Source,
} from '../../features/facts/fact';
import { documentNameOf, KeptFiles } from '../../features/files/stored';
import { setDetails } from '../../features/hand-off/details';
import { pause } from '../../features/hand-off/take-over';
import { VARIABLES_KIND } from '../../features/variables/lifecycle';
import { textOf } from '../../messages/message';
import { sessionOf } from '../../scope/keys';
import type { Scope, StoreScope } from '../../scope/scope';
import { type User, userWithKey } from '../../scope/user';
import { FOR_EVER } from '../../storage/documents';
import { NO_TEXT, pagesOf } from '../../storage/paging';
import { resultOf, update } from '../../storage/update';
import { isOwnWords, usersOf } from '../../users/access';
import { followMerge } from '../../users/merged-keys';
import { groupBy, pacedMap } from '../../util/batches';
import { asArray, asObject, type JsonObject } from '../../util/json';
import { type ImportOptions, readImport, storeImport } from '../import';
import { exportedFilesIn } from '../import-message';
import { refusal } from '../import-row';
import { mergeUser } from '../merge';

function timeOf(iso: unknown): number | undefined {
	return (typeof iso === 'string' && Date.parse(iso)) || undefined;
}

function scopeOf(scope: StoreScope, key: unknown): Scope {
	if (typeof key !== 'string')
		throw refusal('A conversation has no "key"', 'Pass on the output of Export User unchanged.');
	return { ...scope, key, session: sessionOf(scope.store, key, scope.namespace) };
}

async function isImported({ session }: Scope, user: User, isShared: boolean): Promise<boolean> {
	for await (const { entries } of pagesOf(session, 'oldest', { ...NO_TEXT, firstPage: 8 }))
		if (entries.some((entry) => !isShared || usersOf(entry).includes(user.id))) return true;
	return false;
}

async function restoreVariables(scope: StoreScope, key: string, given: unknown): Promise<number> {
	let count = 0;
	for (const [within, all] of groupBy(asArray(given).map(asObject), (each) => String(each.scope))) {
		const variables = all.map(({ name, type, value, base64, expiresAt }) => ({
			name,
			// Release 0.2.0 gave no type.
			data: JSON.stringify({
				type: type ?? (base64 === undefined ? (typeof value).replace('object', 'json') : 'file'),
				value,
			}),
			base64,
			expiresAt: timeOf(expiresAt),
		}));
		count += await VARIABLES_KIND.backup.restore(scope, key, { scope: within, variables });
	}
	return count;
}

/** Finding the save that has the quote lets an Undo of that turn take the fact with it. */
async function sourceOf(scope: StoreScope, user: User, given: JsonObject): Promise<Source> {
	const { session } = scopeOf(scope, given.key);
	const quote = typeof given.quote === 'string' ? given.quote : '';
	let saveId: string | undefined;
	for await (const { entries } of pagesOf(session, 'oldest', { resultChars: 0 })) {
		saveId = entries.find(
			(entry) =>
				quote && isOwnWords(entry, user.id) && textOf(entry.message?.content ?? '').includes(quote),
		)?.saveId;
		if (saveId || !quote) break;
	}
	return { conversation: session.storedKey(), saveId, quote, at: timeOf(given.at) ?? scope.now() };
}

async function restoreFacts(scope: StoreScope, user: User, given: unknown): Promise<number> {
	const named = asArray(given)
		.map(asObject)
		.filter(({ text }) => typeof text === 'string');
	const facts = await pacedMap(named, async (fact): Promise<Fact> => ({
		id: typeof fact.id === 'string' ? fact.id : newFactId(),
		text: asFactText(String(fact.text).slice(0, MAX_FACT_CHARS)),
		at: timeOf(fact.at) ?? scope.now(),
		sources: await pacedMap(asArray(fact.sources), (source) =>
			sourceOf(scope, user, asObject(source)),
		),
		core: fact.core === true || undefined,
		setByOwner: fact.setBy === 'owner' || undefined,
		byAgent: fact.setBy === 'agent' || undefined,
	}));
	const updated = await update(user.shelf, { documents: [Facts] }, (tx) => {
		const own = tx.get(Facts);
		const added = facts.filter(
			({ id, text }) => !own.some((fact) => fact.id === id || fact.text === text),
		);
		if (added.length > 0) storeFacts(tx, [...own, ...added]);
		tx.renewLifetime(scope.retention.userTtlSeconds);
		return added.length;
	});
	return resultOf(updated);
}

async function restoreDetails(scope: Scope, { details, pausedUntil }: JsonObject): Promise<void> {
	const { name, tags, status, assignee } = asObject(details);
	if (name !== undefined) await setDetails(scope, { name, tags, status, assignee });
	const until = timeOf(pausedUntil) ?? 0;
	if (until > scope.now()) await pause(scope, until >= FOR_EVER ? 0 : (until - scope.now()) / 1000);
}

/** One commit for each, because a file may have megabytes. */
async function restoreFiles({ session, now }: Scope, user: User, messages: unknown): Promise<void> {
	for (const given of asArray(messages).flatMap((message) => asArray(asObject(message).files))) {
		const kept = exportedFilesIn([given])[0]?.kept;
		if (!kept || kept.until <= now()) continue;
		const { id, until } = kept;
		const value = Buffer.from(String(asObject(given).data), 'base64');
		await update(session, { documents: [KeptFiles] }, (tx) => {
			if (tx.get(KeptFiles).some((file) => file.id === id)) return;
			tx.edit(KeptFiles).push({ id, until, bytes: value.length, user: user.id });
			tx.setRaw(documentNameOf(id), { value, version: randomUUID(), expiresAt: until });
		});
	}
}

/** The files' contents do not count towards the size of a conversation's messages. */
function withoutFileContents(message: unknown): unknown {
	const { files } = asObject(message);
	if (!Array.isArray(files)) return message;
	const emptied = files
		.map(asObject)
		.map((file) => ('data' in file ? { ...file, data: '' } : file));
	return { ...asObject(message), files: emptied };
}

export async function importUserExport(
	within: StoreScope,
	given: JsonObject,
	options: ImportOptions = {},
) {
	const userKey = String(given.userKey);
	const user = userWithKey(within.store, within.namespace, userKey);
	await followMerge(within, user);
	const scope = { ...within, user };
	// All are read first, so that one which is refused leaves nothing behind.
	const conversations = await pacedMap(
		asArray(given.conversations).map(asObject),
		async (fields) => {
			const own = scopeOf(scope, fields.key);
			const waiting = asArray(fields.waiting).map((said) => {
				const { text, at } = asObject(said);
				return { role: 'user', text, at };
			});
			const messages = [...asArray(fields.messages).map(withoutFileContents), ...waiting];
			return { own, fields, read: await readImport({ messages, summary: fields.summary }, own) };
		},
	);

	const counts = { conversations: 0, skippedConversations: 0, imported: 0, variables: 0 };
	for (const { own, fields, read } of conversations) {
		counts.variables += await restoreVariables(scope, own.key, fields.variables);
		if (await isImported(own, user, fields.shared === true)) {
			counts.skippedConversations++;
			continue;
		}
		// The messages come last, because they are what shows a second run that the conversation is done.
		await listUnder(own, [user.id], 0);
		await restoreDetails(own, fields);
		await restoreFiles(own, user, fields.messages);
		counts.imported += await storeImport(own, read, options);
		counts.conversations++;
	}
	counts.variables += await restoreVariables(scope, user.key ?? user.id, given.variables);
	for (const key of asArray(given.mergedKeys)) {
		const from = userWithKey(scope.store, scope.namespace, String(key));
		await mergeUser(scope, { from, into: user }, scope.variables);
	}
	return { userKey, ...counts, facts: await restoreFacts(scope, user, given.facts) };
}
