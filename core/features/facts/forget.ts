// Forgetting marks every message that repeats a value. They stay in the record, and no model gets them.
import { type Edit, rewrite } from '../../conversation/rewrite';
import { applyToUser, documentsFor } from '../../lifecycle/apply';
import type { Events, Origin, SaveIds } from '../../lifecycle/events';
import { kindsAt } from '../../lifecycle/kinds';
import { restamped } from '../../messages/codec';
import { kindOf, type Message } from '../../messages/message';
import type { ReadEntry } from '../../messages/turns';
import type { Scope, StoreScope } from '../../scope/scope';
import type { User } from '../../scope/user';
import { LAST_POSITION, type Snapshot } from '../../storage/contract';
import { type DocumentsRead, namesOf } from '../../storage/documents';
import { pagesOf } from '../../storage/paging';
import { readFrom } from '../../storage/update';
import { type Distinctive, distinctiveIn } from '../../text/distinctive';
import { authorOf } from '../../users/access';
import { isWithheld } from '../../users/workflows';
import { paced } from '../../util/timing';
import { textFilesOf } from '../files/stored';
import { type Fact, newFactId, originsOf } from './fact';
import { concernsUser, conversationsOfUser, readableText } from './history';
import { KNOWLEDGE, knowledgeIn } from './knowledge';

export interface Forgetting {
	/** What is to be forgotten. One that was said but never noted has no stored ID. */
	facts: Fact[];
	/** The turns in which the user asked for it. */
	requests?: Origin[];
	/** The stored key of the conversation in which the agent is asked to forget. */
	currentConversation?: string;
	/** The owner asked, so their own facts that duplicate these are removed too. */
	isByOwner?: boolean;
}

export interface Forgotten {
	/** The stored facts that were removed, with those that duplicated them. */
	facts: Fact[];
	/** The facts that repeat a part of it, or that only the owner can remove. */
	related: Fact[];
	messages: number;
	conversations: number;
	summaries: number;
}

/** For something that was said, but never noted. */
export function unnotedFact(text: string, at: number): Fact {
	return { id: newFactId(), text, at, sources: [] };
}

/** A fact in another language than its quotes, or with a date spelled otherwise, is looked for in both forms. */
export function distinctiveInFact({ text, sources }: Fact): Distinctive[] {
	const quotes = sources.flatMap(({ quote }) => quote || []);
	const own = distinctiveIn(text, quotes);
	const otherForms = quotes
		.filter((quote) => !own.isRepeatedIn(quote))
		.map((quote) => distinctiveIn(quote));
	return [own, ...otherForms.filter(({ hasMarker }) => hasMarker)];
}

interface Search {
	user: User;
	event: Events['forgotten'];
	origins: Origin[];
	currentConversation?: string;
}

/** The message that a fact came from, and the bot's answer to it, give it away even in other words. */
function isFromSource(entry: ReadEntry, saveIds: SaveIds): boolean {
	const kind = entry.message && kindOf(entry.message);
	return (
		entry.saveId !== undefined &&
		saveIds.has(entry.saveId) &&
		kind !== 'note' &&
		kind !== 'operator'
	);
}

/** Which of a conversation's messages belong to this workflow's user, and not to another's with the same key. */
class WorkflowsSeen {
	private hasOwnTurn = false;
	private hasSharedTurn = false;
	private hasWithheldTurn = false;

	constructor(
		private readonly scope: Scope,
		private readonly isCurrent: boolean,
	) {}

	add(entry: ReadEntry): void {
		if (isWithheld(this.scope, entry)) this.hasWithheldTurn = true;
		else if (entry.workflow !== undefined) this.hasOwnTurn = true;
		else if (authorOf(entry) !== undefined) this.hasSharedTurn = true;
	}

	/** The agent sees all of a conversation that it talks in, whichever workflow wrote there. */
	get isAllVisible(): boolean {
		return this.isCurrent || this.hasOwnTurn;
	}

	/** Then its summary and its colleagues' messages are about the other workflow's user too. */
	get isForeign(): boolean {
		return this.hasWithheldTurn && !this.isAllVisible && !this.hasSharedTurn;
	}
}

async function repeatsValue(scope: Scope, message: Message, { event }: Search): Promise<boolean> {
	if (await paced(() => event.isRepeatedIn(readableText(message)))) return true;
	return (await textFilesOf(scope, message)).some((text) => event.isRepeatedIn(text));
}

/** Chooses what to forget in one conversation. Gives undefined when that is nothing. */
async function forgettingEdit(
	scope: Scope,
	search: Search,
	first?: Snapshot,
): Promise<Edit<'forgotten'> | undefined> {
	const { user, event } = search;
	const storedKey = scope.session.storedKey();
	const there = search.origins.filter(({ conversation }) => conversation === storedKey);
	const saveIds = new Set(there.map(({ saveId }) => saveId));
	const missing = new Set(saveIds);
	const workflows = new WorkflowsSeen(scope, storedKey === search.currentConversation);
	const matches: Array<Pick<ReadEntry, 'position' | 'workflow'>> = [];
	let isInSummary: boolean | undefined;
	const reading = { first, documents: namesOf(documentsFor(scope, 'forgotten')) };
	for await (const page of pagesOf(scope.session, 'oldest', reading)) {
		isInSummary ??= summariesIn(scope, page).some((text) => event.isRepeatedIn(text));
		for (const entry of page.entries) {
			const { message, position, workflow } = entry;
			missing.delete(entry.saveId);
			workflows.add(entry);
			if (!message || entry.forgotten || !concernsUser(entry, user)) continue;
			if (isFromSource(entry, saveIds) || (await repeatsValue(scope, message, search)))
				matches.push({ position, workflow });
		}
	}
	if (workflows.isForeign && there.length === 0) return undefined;
	const positions = matches
		.filter((match) => workflows.isAllVisible || !isWithheld(scope, match))
		.map(({ position }) => position);
	if (positions.length === 0 && missing.size === 0 && !isInSummary) return undefined;
	return {
		from: positions[0] ?? LAST_POSITION,
		positions,
		change: (entry) => restamped(scope.store.layout, entry, { forgotten: true }),
		event: (rewrite) => ({ ...event, rewrite: { ...rewrite, someAreNotStored: missing.size > 0 } }),
		users: [user.id],
	};
}

function summariesIn(scope: StoreScope, read: DocumentsRead): string[] {
	return kindsAt(scope, 'conversation').flatMap((kind) => kind.textForModel?.(read) ?? []);
}

/** It reads all of the user's history, and writes only where something matches. When cut off, it can run again. */
export async function forgetFacts(
	scope: StoreScope,
	user: User,
	forgetting: Forgetting,
): Promise<Forgotten> {
	const { facts: named, requests = [], currentConversation, isByOwner } = forgetting;
	const values = named.flatMap(distinctiveInFact);
	const isRepeatedIn = (text: string) => values.some((value) => value.isRepeatedIn(text));
	const { facts: stored } = knowledgeIn(
		scope,
		await readFrom(user.shelf, { documents: KNOWLEDGE }),
	);
	const isNamed = (fact: Fact) => named.some(({ id }) => id === fact.id);
	const isDuplicate = ({ text, setByOwner }: Fact) =>
		(isByOwner || !setByOwner) && values.some((value) => value.isDuplicatedBy(text));
	const duplicates = stored.filter((fact) => !isNamed(fact) && isDuplicate(fact));
	const all = [...named, ...duplicates];
	const event = { facts: all.map(({ id, text }) => ({ id, text })), isRepeatedIn };
	const search = {
		user,
		event,
		origins: [...all.flatMap(originsOf), ...requests],
		currentConversation,
	};

	const forgotten: Forgotten = {
		facts: stored.filter((fact) => isNamed(fact) || duplicates.includes(fact)),
		related: stored.filter(
			(fact) => !isNamed(fact) && !duplicates.includes(fact) && isRepeatedIn(fact.text),
		),
		messages: 0,
		conversations: 0,
		summaries: 0,
	};
	const alsoKeys = search.origins.map(({ conversation }) => conversation);
	const documents = documentsFor(scope, 'forgotten');
	for await (const { scope: within, first } of conversationsOfUser(scope, user, {
		alsoKeys,
		documents,
	})) {
		const found = await forgettingEdit(within, search, first);
		if (!found) continue;
		// Another edit may have moved the messages since they were read, and then they are looked for again.
		const choose = async (revision: string) =>
			revision === first.revision ? found : await forgettingEdit(within, search);
		const { replacedMessages = 0 } = (await rewrite(within, 'forgotten', choose)) ?? {};
		forgotten.messages += replacedMessages;
		forgotten.conversations += Number(replacedMessages > 0);
		forgotten.summaries += summariesIn(scope, first).filter(isRepeatedIn).length;
	}
	await applyToUser(scope, user, { name: 'forgotten', event });
	return forgotten;
}
