// A user's facts, as their bot's owner reads and corrects them.
import { isSameFact } from '../features/facts/changes';
import { Facts, storeFacts } from '../features/facts/document';
import {
	asFactText,
	type Fact,
	MAX_FACT_CHARS,
	newFactId,
	plainFact,
	withSources,
} from '../features/facts/fact';
import { forgetFacts } from '../features/facts/forget';
import type { StoreScope } from '../scope/scope';
import type { User } from '../scope/user';
import { readFrom, resultOf, update } from '../storage/update';
import { MemoryError } from '../util/errors';

async function storedFacts(user: User): Promise<Fact[]> {
	return Facts.from(await readFrom(user.shelf, { documents: [Facts] }));
}

export async function factsOf({ namespace }: StoreScope, user: User) {
	return (await storedFacts(user)).map((fact) => plainFact(fact, namespace));
}

/** Adds a fact, or with an ID replaces one. It stays when conversations are deleted. */
export async function setFact(scope: StoreScope, user: User, given: string, id?: string) {
	const text = asFactText(given);
	if (!text || text.length > MAX_FACT_CHARS) {
		throw new MemoryError(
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
			throw new MemoryError(
				`This user has no fact with the ID "${id.slice(0, 60)}"`,
				'Take the ID from Get User, or leave Fact ID empty to add a fact.',
			);
		}
		const fact: Fact = {
			id: old?.id ?? newFactId(),
			text,
			at: Math.round(scope.now()),
			sources: [],
			setByOwner: true,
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

/** Forgets a fact, by its ID or its text. Gives whether there was such a fact. */
export async function deleteFact(
	scope: StoreScope,
	user: User,
	idOrText: string,
): Promise<boolean> {
	const named = (await storedFacts(user)).filter(
		({ id, text }) => id === idOrText.trim() || isSameFact(text, idOrText),
	);
	if (named.length > 0) await forgetFacts(scope, user, named);
	scope.runtime.forget(user.shelf.id);
	return named.length > 0;
}
