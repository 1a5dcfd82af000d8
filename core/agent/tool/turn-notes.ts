// What the Memory Tool and the agent's own memory tell each other during one run.
import type { NewMessage } from '../../conversation/append';
import type { TurnStart } from '../../conversation/turn-start';
import { asObject } from '../../util/json';
import type { MessageRecord } from '../../messages/codec';
import { callsOf } from '../../messages/message';
import { normalize } from '../../messages/normalize';
import { NOTICES } from '../../messages/notices';

/** Plain JSON, because it is kept in the execution. */
export interface TurnNotes {
	/** Set by the agent's memory once it has loaded. */
	start?: TurnStart;
	isPrivate?: boolean;
	/** The ID that the turn will be stored under, because a fact names it as its source. */
	turn?: string;
	/** The turn asked for something to be forgotten, so it is forgotten too. */
	hasForgotten?: boolean;
	/** A note for staff, which follows the turn. */
	handOff?: MessageRecord;
}

/** The Memory Tools of an agent. */
export interface MemoryTools {
	/** As the model calls them. */
	names: string[];
	notes: TurnNotes;
}

/** The actions that a turn asked these tools for, by the ID of the call. */
function actionsIn(messages: NewMessage[], names: string[]): Map<unknown, unknown> {
	const calls = messages.flatMap(({ record }) => {
		const message = normalize(record);
		return message ? callsOf(message) : [];
	});
	const own = calls.filter(({ name }) => names.includes(name));
	// A call that needs an approval has its arguments one level down.
	return new Map(
		own.map(({ id, args }) => [id, args.action ?? asObject(args.toolParameters).action]),
	);
}

/**
 * A turn as it is stored after its use of the tools, and the ID to store it under. What they found is
 * left out, so that no copy of it can outlive its source or be found again.
 */
export function afterTools(given: NewMessage[], { names, notes }: MemoryTools) {
	const actions = actionsIn(given, names);
	const did = (action: string) => [...actions.values()].includes(action);
	const isReplyAlone = given[0]?.record.type !== 'human';
	const forgotten = (notes.hasForgotten && (did('forget') || isReplyAlone)) || undefined;
	const messages = given.map((message): NewMessage => {
		const { record } = message;
		const action = record.type === 'tool' && actions.get(record.tool_call_id);
		const hasFindings = action === 'search' || action === 'forget';
		return {
			...message,
			forgotten,
			record: hasFindings ? { ...record, content: NOTICES.notKept } : record,
		};
	});
	const { turn, handOff } = notes;
	const note = handOff && did('handOff') ? [{ ...messages.at(-1), record: handOff }] : [];
	return {
		messages: [...messages, ...note],
		turn: did('remember') ? turn : undefined,
		/** For when the turn is stored, so that a later one of the same run gets neither again. */
		markStored() {
			if (did('remember')) delete notes.turn;
			if (note.length > 0) delete notes.handOff;
		},
	};
}
