import { MemoryError } from '../../errors';
import { encodeNested } from '../../history/codec';
import {
	type ChatStore,
	type Entry,
	MAX_TURN_ENTRIES,
	type Session,
	type Summary,
} from '../contract';
import { bytesOfText, type ProcessCache, type Resident } from './cache';

const RECENT_TURNS = 20;

function isQuestion(raw: string | undefined): boolean {
	return raw !== undefined && /^\{"type":"(?:human|user)"/.test(raw);
}

function bytesOfAll(texts: string[]): number {
	return texts.reduce((total, text) => total + bytesOfText(text), 0);
}

class Conversation implements Resident {
	messages: string[] = [];
	/** How many messages were trimmed from the start. */
	base = 0;
	summary?: Summary;
	expiresAt = Infinity;
	messageBytes = 0;

	get bytes(): number {
		return this.messageBytes + bytesOfText(this.summary?.text ?? '');
	}

	/** Entries from one position up to, but without, another. */
	range(from: number, to: number): Entry[] {
		const first = Math.max(from, this.base + 1);
		return this.messages
			.slice(first - this.base - 1, Math.max(to - this.base - 1, 0))
			.map((raw, index) => ({ position: first + index, raw }));
	}

	get end(): number {
		return this.base + this.messages.length + 1;
	}

	dropOldest(count: number): void {
		this.messageBytes -= bytesOfAll(this.messages.splice(0, count));
		this.base += count;
		if (this.summary && this.summary.next <= this.base) this.summary = undefined;
	}

	/** A session as large as the whole store gives up its oldest turns, as the store does sessions. */
	shrinkTo(room: number, keep: number): void {
		let count = 0;
		let excess = this.bytes - room;
		if (excess <= 0) return;
		while (
			count < this.messages.length - keep &&
			(excess > 0 || !isQuestion(this.messages[count]))
		) {
			excess -= bytesOfText(this.messages[count++] ?? '');
		}
		this.dropOldest(count);
	}
}

function openSession(cache: ProcessCache, id: string, key: string): Session {
	const open = () => {
		const resident = cache.get(id);
		return resident instanceof Conversation ? resident : new Conversation();
	};

	return {
		id,
		storedKey: () => key,

		async tail(limit, withSummary) {
			const conversation = open();
			const entries = conversation.range(conversation.end - limit, conversation.end);
			return { entries, summary: withSummary ? conversation.summary : undefined };
		},

		async before(position, limit) {
			const conversation = open();
			const end = Math.min(position, conversation.end);
			return conversation.range(end - limit, end);
		},

		async after(position, limit) {
			const conversation = open();
			const start = Math.max(position, conversation.base) + 1;
			return conversation.range(start, start + limit);
		},

		async at(positions) {
			const conversation = open();
			return positions
				.toSorted((a, b) => a - b)
				.flatMap((position) => conversation.range(position, position + 1));
		},

		async append(turn, ttlSeconds) {
			const conversation = open();
			const stamp = `"turn":"${turn.id}"`;
			const recent = conversation.messages.slice(-RECENT_TURNS);
			if (recent.some((raw) => raw.slice(-100).includes(stamp))) return;
			const added = encodeNested(turn);
			if (bytesOfAll(added) > cache.roomFor(id) / 2) {
				throw new MemoryError(
					'This turn is too large for the in-process store',
					'Raise N8N_SESSION_MEMORY_MAX_MB, or use Postgres Memory or Redis Memory.',
				);
			}
			for (const raw of added) conversation.messages.push(raw);
			conversation.messageBytes += bytesOfAll(added);
			conversation.expiresAt = ttlSeconds ? Date.now() + ttlSeconds * 1000 : Infinity;
			conversation.shrinkTo(cache.roomFor(id), added.length);
			cache.put(id, conversation);
		},

		async trim(turns, foldedOnly) {
			const conversation = open();
			const { messages, summary, base } = conversation;
			const floor = Math.max(messages.length - turns * MAX_TURN_ENTRIES, 0);
			let cut = messages.length;
			let seen = 0;
			while (cut > floor && seen < turns) if (isQuestion(messages[--cut])) seen++;
			if (foldedOnly) cut = Math.min(cut, summary ? summary.next - base - 1 : 0);
			if (cut === 0) return;
			conversation.dropOldest(cut);
			cache.put(id, conversation);
		},

		async saveSummary({ id: summaryId, text, replaces, folded, anchor }) {
			const conversation = open();
			const start = conversation.summary?.next ?? conversation.base + 1;
			const unchanged =
				conversation.summary?.id === replaces &&
				start + folded === anchor.position &&
				conversation.range(anchor.position, anchor.position + 1)[0]?.raw === anchor.raw;
			if (!unchanged) return false;
			conversation.summary = { id: summaryId, text, next: anchor.position };
			conversation.shrinkTo(cache.roomFor(id), 1);
			cache.put(id, conversation);
			return true;
		},

		async clear() {
			cache.delete(id);
		},
	};
}

/** Sessions that only the given owner (a workflow) can see. */
export function inProcessChatStore(cache: ProcessCache, owner: string): ChatStore {
	return { session: (key) => openSession(cache, JSON.stringify(['chat', owner, key]), key) };
}
