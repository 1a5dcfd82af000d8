import { everyString, mapStrings } from '../json';
import { withUniqueCallIds } from './call-ids';
import { isStorable, storable } from './codec';
import { mergeMessages } from './merge';
import { type Block, callsOf, isBlank, joinContent, type Message, plainMessage } from './message';
import { isCallBlock } from './normalize';
import { pairToolCalls } from './tool-pairs';

const NO_QUESTION = plainMessage('human', '[The assistant spoke first.]');
const NO_REPLY = plainMessage('ai', '[No reply was recorded.]');
const SYSTEM_NOTE = '[System note]';

/** Stands for the assistant after a user-role message that the user did not write. */
export const ACKNOWLEDGEMENT = plainMessage('ai', 'Understood.');

function belongsInView(block: Block): boolean {
	// Calls travel in `tool_calls`, from which each provider's client writes its own form.
	return !isCallBlock(block) && !(block.type === 'text' && isBlank([block]));
}

function tidy(stored: Message): Message {
	const safe = everyString(stored, isStorable) ? stored : (mapStrings(stored, storable) as Message);
	const { invalid_tool_calls: _invalid, ...message } = safe;
	const { tool_calls: _calls, function_call: _call, ...kwargs } = safe.additional_kwargs;
	message.additional_kwargs = kwargs;
	if (typeof message.content !== 'string') {
		const blocks = message.content.filter(belongsInView);
		message.content = blocks.length > 0 ? blocks : '';
	} else if (isBlank(message.content)) {
		message.content = '';
	}
	return message;
}

function isEmpty(message: Message): boolean {
	return message.type !== 'tool' && callsOf(message).length === 0 && isBlank(message.content);
}

/** Adds a message so that roles keep alternating. */
function push(view: Message[], message: Message): void {
	const last = view.at(-1);
	if (last?.type === message.type && message.type !== 'tool') {
		view[view.length - 1] = mergeMessages(last, message);
		return;
	}
	if (!last && message.type !== 'human') view.push(NO_QUESTION);
	if (last?.type === 'tool' && message.type === 'human') view.push(NO_REPLY);
	view.push(message);
}

/** Makes a turn a valid history by itself, or nothing when it has no content. */
export function repairTurn(stored: Message[]): Message[] {
	// Parallel calls may be spread over several messages, which must be one before pairing.
	const gathered: Message[] = [];
	for (const message of stored.map(tidy).filter((tidied) => !isEmpty(tidied))) {
		const last = gathered.at(-1);
		if (last && callsOf(last).length > 0 && callsOf(message).length > 0) {
			gathered[gathered.length - 1] = mergeMessages(last, message);
		} else {
			gathered.push(message);
		}
	}

	const view: Message[] = [];
	const paired = pairToolCalls(gathered);
	for (const message of paired) {
		const isNote = message.type === 'system';
		push(view, isNote ? plainMessage('human', joinContent(SYSTEM_NOTE, message.content)) : message);
	}
	if (view.length > 0 && view.at(-1)?.type !== 'ai') {
		view.push(paired.at(-1)?.type === 'system' ? ACKNOWLEDGEMENT : NO_REPLY);
	}
	return view;
}

export function isFiller(message: Message | undefined): boolean {
	return message === NO_QUESTION || message === NO_REPLY || message === ACKNOWLEDGEMENT;
}

/** Strings repaired turns together, without the fillers that a neighbour makes needless. */
export function joinTurns(turns: Message[][]): Message[] {
	const view: Message[] = [];
	for (const turn of turns) {
		if (turn.length > 0 && view.at(-1) === NO_REPLY) view.pop();
		const last = view.at(-1);
		const continues = turn[0] === NO_QUESTION && last && last !== ACKNOWLEDGEMENT;
		for (const message of turn.slice(continues ? 1 : 0)) push(view, message);
	}
	return withUniqueCallIds(view);
}
