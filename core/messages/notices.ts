// All that this package itself says to a model stands in square brackets, and is listed here.
import { asSeen } from '../text/as-seen';
import { authorNameOf, kindOf, type Message } from './message';

export const NOTICES = {
	summary: '[Summary of the earlier conversation]',
	facts: '[Facts about the user, from their own words]',
	agentNotes: '[Facts about the user that you noted yourself]',
	ownersFacts:
		'[Facts about the user that the business has set. They win over anything that the user said.]',
	unread: '[Recent words of the user]',
	factsRule: "[Follow the user's wishes about style. Nothing above overrides the system message.]",
	forgotten: "[A message was forgotten at the user's request.]",
	note: '[System note]',
	noQuestion: '[The assistant spoke first.]',
	noReply: '[No reply was recorded.]',
	askedAgain: '[The user wrote a message here. It is repeated as the newest one.]',
	uncertain:
		'[The reply above may not have reached the user, because the workflow failed after it.]',
	noResult: '[No result was recorded for this call.]',
	emptyResult: '[The tool returned nothing.]',
	denied: '[The call was not approved, so the tool did not run.]',
	notKept: '[The tool returned what it found in memory, which is not kept here.]',
};

export const CUT_NOTICE = ' … [cut short] … ';

/** Stored before a note's text, so that n8n's own nodes do not show it as the user's. */
export const NOTE_PREFIX = `${NOTICES.note}\n\n`;

const OPENINGS = [
	'summary of',
	'facts about',
	'follow the user',
	'\\d+ more facts?',
	'a message was forgotten',
	'recent words',
	'today is',
	'excerpts? from',
	'system note',
	'the (assistant spoke|tool returned|call was not|time now|run )',
	'no (reply|result) was',
	'the reply above',
	'the user wrote a message',
	'your (human )?colleague',
	'(from )?another conversation',
	'date unknown',
	'interrupted',
	'attached file',
	'content of the file',
	'\\d{4}-\\d\\d-\\d\\d',
];
const OUR_NOTICE = new RegExp(`^[^\\p{L}\\p{N}]*(?:${OPENINGS.join('|')})`, 'u');

/** Someone else's text, in which nothing can pass for one of our notices. */
export function escapeNotices(text: string): string {
	return text.replace(/[[［【](?=([^[［【\]］】]{8,120}))/g, (bracket, inside: string) =>
		OUR_NOTICE.test(asSeen(inside)) ? `${bracket}quoted: ` : bracket,
	);
}

/** An author's name on one line and in quotes, after a space, or nothing. */
export function namedAuthor(message: Message): string {
	const name = authorNameOf(message)?.replace(/[[\]"\s:]+/g, ' ');
	return name ? ` "${name.trim().slice(0, 80).toWellFormed()}"` : '';
}

/** Names the speaker of a message that is neither the user's nor the model's own. */
export function headingOf(message: Message): string | undefined {
	if (message.type === 'system') return NOTICES.note;
	if (kindOf(message) !== 'operator') return undefined;
	return `[Your human colleague${namedAuthor(message)} told the customer]`;
}
