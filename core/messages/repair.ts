import { everyString, mapStrings } from '../util/json';
import { isStorable, storable } from './codec';
import {
	type Block,
	callsOf,
	isWordless,
	joinContent,
	mergeMessages,
	type Message,
	plainMessage,
} from './message';
import { isCallBlock } from './normalize';
import { headingOf, NOTICES } from './notices';
import { pairToolCalls, withUniqueCallIds } from './tool-calls';

const NO_QUESTION = plainMessage('human', NOTICES.noQuestion);
const NO_REPLY = plainMessage('ai', NOTICES.noReply);

/** Stands for the assistant after a user-role message that the user did not write. */
const ACKNOWLEDGEMENT = plainMessage('ai', 'Understood.');

/** How the model is given a summary, facts or recalled turns. */
export function acknowledged(text: string): Message[] {
	return [plainMessage('human', text), ACKNOWLEDGEMENT];
}

function belongsInView(block: Block): boolean {
	// Calls travel in `tool_calls`, from which each provider's client writes its own form.
	return !isCallBlock(block) && !(block.type === 'text' && isWordless([block]));
}

function tidy(stored: Message): Message {
	const safe = everyString(stored, isStorable) ? stored : (mapStrings(stored, storable) as Message);
	const { invalid_tool_calls: _invalid, ...message } = safe;
	const { tool_calls: _calls, function_call: _call, ...kwargs } = safe.additional_kwargs;
	message.additional_kwargs = kwargs;
	if (typeof message.content !== 'string') {
		const blocks = message.content.filter(belongsInView);
		message.content = blocks.length > 0 ? blocks : '';
	} else if (isWordless(message.content)) {
		message.content = '';
	}
	return message;
}

function isEmpty(message: Message): boolean {
	return message.type !== 'tool' && callsOf(message).length === 0 && isWordless(message.content);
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
	let afterHeading = false;
	for (const message of paired) {
		const heading = headingOf(message);
		// Merged into one message, the user's words would stand under someone else's heading.
		if (afterHeading && message.type === 'human') push(view, ACKNOWLEDGEMENT);
		push(view, heading ? plainMessage('human', joinContent(heading, message.content)) : message);
		afterHeading = heading !== undefined;
	}
	if (view.length > 0 && view.at(-1)?.type !== 'ai') {
		view.push(afterHeading ? ACKNOWLEDGEMENT : NO_REPLY);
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
		const opensWithReply = turn[0] === NO_QUESTION;
		if (opensWithReply && view.at(-1) === NO_REPLY) view.pop();
		const last = view.at(-1);
		const continues = opensWithReply && last && last !== ACKNOWLEDGEMENT;
		for (const message of turn.slice(continues ? 1 : 0)) push(view, message);
	}
	return withUniqueCallIds(view);
}
