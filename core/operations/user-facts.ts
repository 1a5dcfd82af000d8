// A user's facts, as their bot's owner reads and corrects them.
import { isSameFact } from '../features/facts/changes';
import { Facts, storeFacts } from '../features/facts/document';
import {
	asFactText,
	coreAmong,
	type Fact,
	MAX_FACT_CHARS,
	MAX_FACTS,
	newFactId,
	plainFact,
	withSources,
} from '../features/facts/fact';
import { KNOWLEDGE, knowledgeIn } from '../features/facts/knowledge';
import { allWords } from '../features/facts/unread-words';
import type { StoreScope } from '../scope/scope';
import type { User } from '../scope/user';
import { readFrom, resultOf, update } from '../storage/update';
import { InputError } from '../util/errors';

async function storedFacts(user: User): Promise<Fact[]> {
	return Facts.from(await readFrom(user.shelf, { documents: [Facts] }));
}

export async function factsOf({ namespace }: StoreScope, user: User) {
	return (await storedFacts(user)).map((fact) => plainFact(fact, namespace));
}

/** The user's facts, and how many of their messages the facts model has yet to read. */
export async function knownAbout(scope: StoreScope, user: User) {
	const { facts, unread } = knowledgeIn(
		scope,
		await readFrom(user.shelf, { documents: KNOWLEDGE }),
	);
	const waiting = await allWords(scope, user, unread.turns);
	return {
		facts: facts.map((fact) => plainFact(fact, scope.namespace)),
		unreadMessages: waiting.length,
	};
}

/** Adds a fact, or with an ID replaces one. It stays when conversations are deleted. */
export async function setFact(scope: StoreScope, user: User, given: string, id?: string) {
	const text = asFactText(given);
	if (!text || text.length > MAX_FACT_CHARS) {
		throw new InputError(
			text
				? `The fact has ${text.length} characters, over the limit of ${MAX_FACT_CHARS}`
				: 'The fact is empty',
			'Write one short sentence, such as "Is allergic to nuts".',
		);
	}
	const updated = await update(user.shelf, { documents: [Facts] }, (tx) => {
		const facts = tx.get(Facts);
		const old = facts.find((other) => (id ? other.id === id : isSameFact(other.text, text)));
		if (id && !old) {
			throw new InputError(
				`This user has no fact with the ID "${id.slice(0, 60)}"`,
				'Take the ID from Get User, or leave Fact ID empty to add a fact.',
			);
		}
		const protectedFacts = new Set([
			...coreAmong(facts),
			...facts.filter(({ setByOwner }) => setByOwner),
		]);
		if (!old && protectedFacts.size >= MAX_FACTS) {
			throw new InputError(
				`This user has ${MAX_FACTS} facts that you set or that are core facts, which is the limit`,
				'Delete one first, or give the Fact ID of one to replace. Nothing was changed.',
			);
		}
		const fact: Fact = {
			id: old?.id ?? newFactId(),
			text,
			at: Math.round(scope.now()),
			sources: [],
			setByOwner: true,
			core: old?.core,
			workflow: old?.workflow,
			// Forgetting the corrected fact must still reach the turns that the old one came from.
			earlier: old && withSources(old, []).earlier,
		};
		storeFacts(tx, old ? facts.with(facts.indexOf(old), fact) : [...facts, fact]);
		tx.renewLifetime(scope.retention.userTtlSeconds);
		return fact;
	});
	return plainFact(resultOf(updated), scope.namespace);
}

/** Forgets a fact, by its ID or its text. A value that was said but never noted is forgotten too. */
export async function deleteFact(scope: StoreScope, user: User, idOrText: string) {
	// The word lists load only when something is forgotten.
	const { distinctiveInFact, forgetFacts, unnotedFact } = await import('../features/facts/forget');
	const text = idOrText.trim();
	const named = (await storedFacts(user)).filter(
		(fact) => fact.id === text || isSameFact(fact.text, text),
	);
	const unnoted = unnotedFact(text, scope.now());
	// A single ordinary word may be a topic or a mistyped ID, and would hide too much or nothing.
	const isValue = /\s/.test(text) || distinctiveInFact(unnoted).some(({ hasMarker }) => hasMarker);
	const facts = named.length > 0 || !isValue ? named : [unnoted];
	const forgotten =
		facts.length > 0 ? await forgetFacts(scope, user, { facts, isByOwner: true }) : undefined;
	scope.runtime.forget(user.shelf.id);
	return {
		found: !!forgotten && forgotten.facts.length + forgotten.messages + forgotten.summaries > 0,
		deletedFacts: forgotten?.facts.map((fact) => fact.text) ?? [],
		forgottenMessages: forgotten?.messages ?? 0,
		relatedFacts: forgotten?.related.map((fact) => ({ id: fact.id, text: fact.text })) ?? [],
	};
}
