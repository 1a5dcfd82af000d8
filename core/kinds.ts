// Every kind of data that a memory stores. docs/architecture.md shows what each event does to each.
import { DETAILS_KIND } from './features/hand-off/details';
import { KEPT_IN_CONVERSATION, KEPT_ON_SHELF } from './agent/kept-histories';
import { TURN_COUNT_KIND } from './conversation/retention';
import { SUMMARY_KIND } from './features/summary/document';
import { WAITING_RUNS_KIND } from './conversation/waiting-runs';
import { OUTGOING_KIND } from './features/gate/outgoing';
import { PAUSE_KIND } from './features/hand-off/pause';
import { SEEN_KIND } from './features/gate/seen';
import { GATE_KIND } from './features/gate/state';
import { SHOWN_KIND } from './features/hand-off/unseen';
import { SCAN_PROGRESS } from './operations/catch-up';
import { IDLE_PROGRESS, TAKEN_KIND } from './operations/idle';
import { REPLIES_KIND } from './operations/reply';
import { MESSAGES } from './operations/transcript';
import type { DataKind } from './lifecycle/registry';
import { RECALL_INDEX } from './features/recall/stored/changes';
import { RECALL_COPIES } from './features/recall/stored/copy';
import { AUTHORS_KIND } from './users/authors';
import { FACT_VECTORS, FACTS_KIND } from './features/facts/document';
import { MERGED_KEYS_KIND } from './users/merged-keys';
import { UNREAD_KIND } from './features/facts/unread';
import { VARIABLES_KIND } from './features/variables/lifecycle';

export const KINDS: readonly DataKind[] = [
	MESSAGES,
	SUMMARY_KIND,
	RECALL_INDEX,
	KEPT_IN_CONVERSATION,
	GATE_KIND,
	WAITING_RUNS_KIND,
	AUTHORS_KIND,
	DETAILS_KIND,
	PAUSE_KIND,
	TAKEN_KIND,
	IDLE_PROGRESS,
	REPLIES_KIND,
	SEEN_KIND,
	OUTGOING_KIND,
	SHOWN_KIND,
	TURN_COUNT_KIND,
	FACTS_KIND,
	FACT_VECTORS,
	UNREAD_KIND,
	RECALL_COPIES,
	KEPT_ON_SHELF,
	MERGED_KEYS_KIND,
	VARIABLES_KIND,
	SCAN_PROGRESS,
];
