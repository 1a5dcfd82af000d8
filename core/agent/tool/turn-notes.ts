// What the Memory Tool and the agent's own memory tell each other during one run.
import type { NewMessage } from '../../conversation/append';
import type { TurnStart } from '../../conversation/turn-start';
import type { MessageRecord } from '../../messages/codec';
import { callsOf } from '../../messages/message';
import { normalize } from '../../messages/normalize';
import { NOTICES } from '../../messages/notices';
import { asObject } from '../../util/json';

/** Plain JSON, because it is kept in the execution. */
export interface TurnNotes {
	/** Set by the agent's memory once it has loaded. */
	start?: TurnStart;
	isPrivate?: boolean;
	/** The ID that the turn will be stored under, because a fact names it as its source. */
	saveId?: string;
	/** The turn asked for something to be forgotten, so it is forgotten too. */
	hasForgotten?: boolean;
	/** A note for colleagues, which follows the turn. */
	handOff?: MessageRecord;
	/** The agent's reason for a hand-off, until a reply gate has passed it on. */
	handOffReason?: string;
}

/** An execution may wait across an update of the package. In 0.2.0, `saveId` was called `turn`. */
export function upgradeTurnNotes(notes: TurnNotes & { turn?: string }): void {
	if (notes.turn !== undefined) notes.saveId = notes.turn;
	delete notes.turn;
}

/** The Memory Tools of an agent. */
export interface MemoryTools {
	/** The names by which the model calls them. */
	names: string[];
	notes: TurnNotes;
}

/** The actions that a turn asked these tools for, by the ID of the call. */
function actionsIn(records: MessageRecord[], names: string[]): Map<unknown, unknown> {
	const calls = records.flatMap((record) => {
		const message = normalize(record);
		return message ? callsOf(message) : [];
	});
	const own = calls.filter(({ name }) => names.includes(name));
	// A call that needs an approval has its arguments one level down.
	return new Map(
		own.map(({ id, args }) => [id, args.action ?? asObject(args.toolParameters).action]),
	);
}

/** What a turn's use of the tools means for its storing. */
export function toolUseIn(records: MessageRecord[], { names, notes }: MemoryTools) {
	upgradeTurnNotes(notes);
	const actions = actionsIn(records, names);
	const did = (action: string) => [...actions.values()].includes(action);
	const asksToForget = (record: MessageRecord) =>
		[...actionsIn([record], names).values()].includes('forget');
	const handOffNote = did('handOff') ? notes.handOff : undefined;
	return {
		/** The ID to store the turn under, because a fact names it as its source. */
		saveId: did('remember') ? notes.saveId : undefined,

		/** What the tools found is left out, so that no copy of it can outlive its source or be found again. */
		applyTo(given: NewMessage[]): NewMessage[] {
			const isReplyAlone = given[0]?.record.type !== 'human';
			const forgotten = (notes.hasForgotten && (did('forget') || isReplyAlone)) || undefined;
			const messages = given.map(({ record, ...rest }): NewMessage => {
				const action = record.type === 'tool' && actions.get(record.tool_call_id);
				const hasFindings = action === 'search' || action === 'forget';
				return {
					...rest,
					// Even a call that forgot nothing may have spelled the value out.
					forgotten: forgotten ?? (asksToForget(record) || undefined),
					record: hasFindings ? { ...record, content: NOTICES.notKept } : record,
				};
			});
			return handOffNote ? [...messages, { ...messages.at(-1), record: handOffNote }] : messages;
		},

		/** Follows the storing of the turn, so that a later turn of the same run gets neither again. */
		markStored(): void {
			if (did('remember')) delete notes.saveId;
			if (handOffNote) delete notes.handOff;
		},
	};
}
