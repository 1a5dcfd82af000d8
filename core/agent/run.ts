import type { Upload } from '../features/files/keep';
import type { MessageRecord } from '../messages/codec';
import { KIND } from '../messages/message';
import { asObject, type JsonObject } from '../util/json';

/** What the host knows of the agent's run that a memory serves. */
export interface Run {
	/**
	 * What to store for what the agent handed over: earlier tool rounds put back, the user's own words
	 * in place of the prompt, kinds set. Empty stores nothing (a repeat, read-only access).
	 */
	record(given: MessageRecord[]): MessageRecord[];
	/**
	 * Asked when the memory closes: the turns of a run that has ended for good without saving, each
	 * with its tool calls and a last message of the kind `interrupted`.
	 */
	unfinished(): MessageRecord[][];
	/** The index of the input item that an array from `record` or `unfinished` answers. */
	itemOf?(turn: MessageRecord[]): number | undefined;
	/** The files of that item. */
	uploadsOf?(turn: MessageRecord[]): Promise<Upload[]>;
	/** Told when an array from `record` or `unfinished` could not be stored, so a retry is no repeat. */
	notStored(turn: MessageRecord[]): void;
	/** Told of a question that is being stored. Gives the name of another agent that has just stored the same. */
	claimQuestion?(sessionId: string, question: string): string | undefined;
	/** Asked when the memory closes: another round or another try of this run will follow. */
	continues(): boolean;
	/**
	 * Small JSON that lasts for all rounds and tries of this run (per item where a caller asks per
	 * item). The core keeps its own notes here.
	 */
	notes: JsonObject;
	/** This is not the run's first round. */
	isResumed: boolean;
	/**
	 * A tool of this agent can put the execution to wait (approval, sub-workflow), so a later round may
	 * run in another process.
	 */
	mayWait: boolean;
}

/** For a caller that has no rounds, and whose messages are stored as they come. */
export function plainRun(notes: JsonObject = {}): Run {
	return {
		record: (given) => given,
		unfinished: () => [],
		notStored: () => {},
		continues: () => false,
		notes,
		isResumed: false,
		mayWait: false,
	};
}

/** A record of either kind is no part of what the user and the agent said to each other. */
export function withKind(record: MessageRecord, kind: 'interrupted' | 'subAgent'): MessageRecord {
	const additional_kwargs = {
		...asObject(record.additional_kwargs),
		hideFromUI: true,
		[KIND]: kind,
	};
	return { ...record, additional_kwargs };
}
