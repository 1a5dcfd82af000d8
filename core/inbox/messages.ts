// The messages themselves, as a kind of data. The operation behind an event changes them.
import { type ConversationKind, GOES, NOT_SHOWN } from '../lifecycle/registry';
import { pagesOf } from '../log';
import { ACTIVE_DIRECTORY } from '../scope';
import { type PlainMessage, plainMessagesOf } from './transcript';

export const MESSAGES: ConversationKind = {
	name: 'Messages',
	home: 'conversation',
	holds: 'anyone',
	documents: [],
	directory: ACTIVE_DIRECTORY,
	on: {
		trimmed: { fate: 'part goes' },
		expired: GOES,
		edited: { fate: 'part goes' },
		overridden: GOES,
		deleted: GOES,
		forgotten: NOT_SHOWN,
		userErased: { fate: 'part goes' },
		conversationLinked: { fate: 'follows' },
		userMerged: { fate: 'follows' },
	},
	async exported({ scope, user, isTheirs }) {
		const messages: PlainMessage[] = [];
		for await (const { entries } of pagesOf(scope.session, 'oldest')) {
			// A reply to several people at once would give the others' words away.
			const own = entries.filter((entry) => isTheirs || entry.user === user.id);
			messages.push(...own.flatMap((entry) => plainMessagesOf(entry, true)));
		}
		return { messages };
	},
};
