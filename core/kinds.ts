// Every kind of data that a memory stores. Nothing else can be stored, so no erasure can miss anything.
import { FORMER_HISTORIES } from './agent/kept-histories';
import { NodeNames } from './conversation/node-names';
import { TurnCount } from './conversation/retention';
import { WaitingRuns } from './conversation/waiting-runs';
import { Facts } from './features/facts/document';
import { Unread } from './features/facts/unread';
import { KeptFiles } from './features/files/stored';
import { Failure } from './features/gate/failure';
import { Outgoing } from './features/gate/outgoing';
import { SeenIds } from './features/gate/seen';
import { Gate } from './features/gate/state';
import { ConversationDetails } from './features/hand-off/details';
import { HandedOff, Pause } from './features/hand-off/pause';
import { ReplyRoute } from './features/hand-off/route';
import { ShownUntil } from './features/hand-off/unseen';
import { RECALL_COPIES, RECALL_INDEX } from './features/recall/lifecycle';
import { Summary } from './features/summary/document';
import { VARIABLES_KIND } from './features/variables/lifecycle';
import type { DataKind } from './lifecycle/kinds';
import { ScanProgress } from './operations/catch-up';
import { IdleProgress, IdleTaken } from './operations/idle';
import { MigrationsDone } from './operations/migrations';
import { PruneProgress } from './operations/prune/due';
import { FirstSeen } from './operations/prune/first-seen';
import { InboxReplies } from './operations/reply';
import { MESSAGES } from './operations/transcript';
import { ListsChecked } from './operations/users-conversations';
import { Authors } from './users/authors';
import { MergedInto, MergedKeys } from './users/merged-keys';

const DOCUMENTS = [
	// In a conversation
	Summary,
	Authors,
	TurnCount,
	WaitingRuns,
	Gate,
	Failure,
	SeenIds,
	Outgoing,
	Pause,
	HandedOff,
	ConversationDetails,
	ReplyRoute,
	ShownUntil,
	InboxReplies,
	IdleTaken,
	FirstSeen,
	KeptFiles,
	// On a user's shelf
	Facts,
	Unread,
	MergedInto,
	MergedKeys,
	// For a whole namespace
	ScanProgress,
	MigrationsDone,
	ListsChecked,
	IdleProgress,
	PruneProgress,
	NodeNames,
];

export const KINDS: readonly DataKind[] = [
	MESSAGES,
	...DOCUMENTS.map(({ kind }) => kind),
	RECALL_INDEX,
	RECALL_COPIES,
	VARIABLES_KIND,
	...FORMER_HISTORIES,
];
