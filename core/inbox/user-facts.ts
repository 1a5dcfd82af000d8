// A user's facts, as their bot's owner reads and corrects them.
import { isSameFact } from '../context/facts/changes';
import { keyOf } from '../conversation/keys';
import { MemoryError } from '../errors';
import type { StoreScope } from '../scope';
import {
	asFactText,
	changeKnowledge,
	type Fact,
	FACTS,
	knowledgeIn,
	MAX_FACT_CHARS,
	newFactId,
	withinCeiling,
} from '../user/knowledge';
import type { User } from '../user/user';
import { isoOf } from './transcript';

function plainFact({ id, text, at, sources }: Fact, namespace: string) {
	return {
		id,
		text,
		at: isoOf(at),
		sources: sources.map((source) => ({
			key: keyOf(source.conversation, namespace),
			quote: source.quote,
			at: isoOf(source.at),
		})),
	};
}

export async function factsOf({ namespace }: StoreScope, user: User) {
	const read = await user.shelf.read({ documents: [FACTS] });
	if (read.limitation) throw read.limitation;
	return knowledgeIn(read).facts.map((fact) => plainFact(fact, namespace));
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
	const fact: Fact = {
		id: newFactId(),
		text,
		at: Math.round(scope.now()),
		sources: [],
		setByOwner: true,
	};
	const change = { ttlSeconds: scope.retention.userTtlSeconds };
	await changeKnowledge(
		user,
		({ facts }) => {
			const old = facts.find((other) => (id ? other.id === id : isSameFact(other.text, text)));
			if (id && !old) {
				throw new MemoryError(
					`This user has no fact with the ID "${id.slice(0, 60)}"`,
					'Take the ID from Get User, or leave Fact ID empty to add a fact.',
				);
			}
			fact.id = old?.id ?? fact.id;
			return {
				facts: withinCeiling(
					old ? facts.map((other) => (other === old ? fact : other)) : [...facts, fact],
				),
			};
		},
		change,
	);
	return plainFact(fact, scope.namespace);
}

/** By its ID or its text. Gives whether there was such a fact. */
export async function deleteFact(
	scope: StoreScope,
	user: User,
	idOrText: string,
): Promise<boolean> {
	let found = false;
	await changeKnowledge(user, ({ facts }) => {
		const left = facts.filter(
			({ id, text }) => id !== idOrText.trim() && !isSameFact(text, idOrText),
		);
		found = left.length < facts.length;
		return { facts: found ? left : undefined };
	});
	scope.runtime.forget(user.shelf.id);
	return found;
}
