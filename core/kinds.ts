// Every kind of data that a memory stores. docs/architecture.md shows what each event does to each.
import { DETAILS_KIND } from './conversation/details';
import { KEPT_IN_CONVERSATION, KEPT_ON_SHELF } from './conversation/kept-histories';
import { TURN_COUNT_KIND } from './conversation/retention';
import { SUMMARY_KIND } from './conversation/summary';
import { WAITING_RUNS_KIND } from './conversation/waiting-runs';
import { OUTGOING_KIND } from './gate/outgoing';
import { PAUSE_KIND } from './gate/pause';
import { SEEN_KIND } from './gate/seen';
import { GATE_KIND } from './gate/state';
import { SHOWN_KIND } from './gate/unseen';
import { SCAN_PROGRESS } from './inbox/catch-up';
import { IDLE_PROGRESS, TAKEN_KIND } from './inbox/idle';
import { REPLIES_KIND } from './inbox/reply';
import { MESSAGES } from './inbox/transcript';
import type { DataKind } from './lifecycle/registry';
import { RECALL_INDEX } from './recall-index/changes';
import { RECALL_COPIES } from './recall-index/copy';
import { AUTHORS_KIND } from './user/authors';
import { FACT_VECTORS, FACTS_KIND } from './user/facts';
import { MERGED_KEYS_KIND } from './user/merged-keys';
import { UNREAD_KIND } from './user/unread';
import { VARIABLES_KIND } from './variables/lifecycle';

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
