// Whether a fact's new wording carries on what an older one said, and so has that one's origins too.
import { isTelling, wordsIn } from '../../messages/words';
import type { Fact } from '../../user/facts';

export interface Succession {
	/** The new wording says all that the old one did. */
	extendsOld: boolean;
	/** It has something that the user said only for the old one. In doubt it has. */
	needsOld: boolean;
}

/** `message` is the user's own, from which the new `text` was learned. */
export function successionOf(old: Fact, text: string, message: string): Succession {
	const [before, now, said] = [wordsIn(old.text), wordsIn(text), wordsIn(message)];
	const saidBefore = wordsIn(old.sources.map(({ quote }) => quote).join(' '));
	const extendsOld = [...before].every((word) => now.has(word));
	const needsOld = [...before].some((word) => {
		if (!now.has(word) || said.has(word)) return false;
		return extendsOld
			? isTelling(word) || saidBefore.has(word)
			: isTelling(word) && saidBefore.has(word);
	});
	return { extendsOld, needsOld };
}

/** One quote may have given several facts, and a new wording replaces only one. */
export function mostLike(text: string, facts: Fact[]): Fact | undefined {
	const words = wordsIn(text);
	const shared = (fact: Fact) => [...wordsIn(fact.text)].filter((word) => words.has(word)).length;
	return facts.toSorted((a, b) => shared(b) - shared(a))[0];
}
