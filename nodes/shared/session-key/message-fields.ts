// Fields that look like a key, but are new with every message. Some, such as Telegram's `message_id`, also
// repeat from one user to the next.
import { isExpression } from './fixed-text';

/** A path into the input, such as $json.user?.name or $('Trigger').first().json['id']. */
export const REFERENCE =
	/\$\w*(?:\((?:'[^']*'|"[^"]*")?\))?(?:\??\.[\p{L}\p{N}_$]+(?:\(\)|(?![\p{L}\p{N}_$(]))|(?:\?\.)?\[(?:'[^']*'|"[^"]*"|\d+)\])*/gu;

/** Matched against the words of a path, as in "body messages id". */
const OF_ONE_MESSAGE =
	/(?:^| )(?:(?:update|messages?|msg|event|status(?:es)?|callback query|file(?: unique)?|media(?: group)?|image|audio|video|document|request|trace|delivery|execution|sms|data key) (?:id|sid|uuid|key)|wamid|event ts|timestamp|message date)$|(?<!thread) ts$/;

/** "$json.body.messages[0].fromUser" is "json body messages from user". */
export function wordsOfPath(path: string): string {
	const spaced = path.replace(/(?<=[a-z])(?=[A-Z])/g, ' ').toLowerCase();
	return (spaced.match(/[a-z]+/g) ?? []).join(' ');
}

export function belongsToMessage(path: string): boolean {
	return OF_ONE_MESSAGE.test(wordsOfPath(path));
}

/** Slack's `thread_ts ?? ts` gets no warning, because a thread's first message has no other ID. */
export function messageFieldWarning(label: string, raw: unknown): string | undefined {
	const paths = isExpression(raw) ? (raw.match(REFERENCE) ?? []) : [];
	if (paths.length === 0 || !paths.every(belongsToMessage)) return undefined;
	return `${label} ${String(raw).slice(1, 200)} belongs to one message, so the bot forgets everything at once, and two people can get the same value and see each other's chat. Use the sender's ID.`;
}
