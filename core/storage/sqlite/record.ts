import type { Document, Entry, EntryRange, NewEntry } from '../contract';
import type { DocumentHeader, LocalRecord, State } from '../local/record';
import type { Sql } from './sqlite';

export type RecordName = [owner: string, kind: 'session' | 'shelf', key: string];

/** An entry may take megabytes. */
const ENTRIES_AT_ONCE = 8;

interface DocumentRow {
	name: string;
	version: string;
	covers: number | null;
	irreplaceable: number | null;
	expires_at: number | null;
	value: Uint8Array;
}

function headerOf({ covers, irreplaceable, expires_at }: DocumentRow): DocumentHeader {
	return {
		...(covers !== null && {
			covers: {
				next: BigInt(covers),
				...(irreplaceable !== null && { irreplaceable: !!irreplaceable }),
			},
		}),
		...(expires_at !== null && { expiresAt: expires_at }),
	};
}

/** A record's rows, within one transaction. */
export class FileRecord implements LocalRecord {
	protected row?: { id: number; state: string };
	/** Documents whose rows are deleted in pieces at the end of the step, as a shelf may hold thousands. */
	private readonly removed = new Set<string>();

	constructor(
		protected readonly sql: Sql,
		private readonly name: RecordName,
	) {
		this.row = sql.get(
			'SELECT id, state FROM records WHERE (owner, kind, key) = (?, ?, ?)',
			...name,
		);
	}

	state(): State | undefined {
		return this.row?.state ? (JSON.parse(this.row.state) as State) : undefined;
	}

	setState(state: State): void {
		const values = [JSON.stringify(state), state.expiresAt ?? null, this.writableId()];
		this.sql.run('UPDATE records SET state = ?, expires_at = ? WHERE id = ?', ...values);
	}

	*entries(from: number, before: number, end: EntryRange['end']): Generator<Entry> {
		const text = `SELECT position, raw FROM entries WHERE record = ? AND position >= ? AND position < ?
			ORDER BY position ${end === 'newest' ? 'DESC' : 'ASC'}`;
		for (const { position, raw } of this.sql.each<{ position: number; raw: string }>(
			text,
			this.id,
			from,
			before,
		)) {
			yield { position: BigInt(position), raw };
		}
	}

	addEntries(position: number, entries: NewEntry[]): void {
		if (entries.length === 0) return;
		const id = this.writableId();
		let added = 0;
		this.sql.inPieces(() => {
			for (const { raw } of entries.slice(added, added + ENTRIES_AT_ONCE))
				this.sql.run('INSERT INTO entries VALUES (?, ?, ?)', id, position + added++, raw);
			return added < entries.length;
		});
	}

	replaceEntries(entries: Entry[]): void {
		if (entries.length === 0) return;
		const { id } = this;
		const text = 'UPDATE entries SET raw = ? WHERE record = ? AND position = ?';
		let replaced = 0;
		this.sql.inPieces(() => {
			for (const { position, raw } of entries.slice(replaced, replaced + ENTRIES_AT_ONCE))
				this.sql.run(text, raw, id, Number(position));
			replaced += ENTRIES_AT_ONCE;
			return replaced < entries.length;
		});
	}

	dropEntries(from: number, before: number): void {
		const { id } = this;
		const text = `DELETE FROM entries WHERE rowid IN (SELECT rowid FROM entries
			WHERE record = ? AND position >= ? AND position < ? LIMIT ${ENTRIES_AT_ONCE})`;
		this.sql.inPieces(() => this.sql.run(text, id, from, before).changes === ENTRIES_AT_ONCE);
	}

	document(name: string): Document | undefined {
		if (this.removed.has(name)) return undefined;
		const row = this.sql.get<DocumentRow>(
			'SELECT * FROM documents WHERE record = ? AND name = ?',
			this.id,
			name,
		);
		return row && { value: Buffer.from(row.value), version: row.version, ...headerOf(row) };
	}

	*documentHeaders(): Generator<[string, DocumentHeader]> {
		const text = 'SELECT name, covers, irreplaceable, expires_at FROM documents WHERE record = ?';
		for (const row of this.sql.each<DocumentRow>(text, this.id))
			if (!this.removed.has(row.name)) yield [row.name, headerOf(row)];
	}

	putDocument(name: string, { value, version, covers, expiresAt }: Document): void {
		this.removed.delete(name);
		const irreplaceable = covers?.irreplaceable === undefined ? null : Number(covers.irreplaceable);
		const header = [covers ? Number(covers.next) : null, irreplaceable, expiresAt ?? null];
		// node:sqlite binds some empty buffers as NULL.
		const text = "INSERT OR REPLACE INTO documents VALUES (?, ?, ?, ?, ?, ?, coalesce(?, x''))";
		this.sql.run(text, this.writableId(), name, version, ...header, value);
	}

	removeDocument(name: string): void {
		const { id } = this;
		this.removed.add(name);
		this.sql.inPieces(() => {
			if (this.removed.has(name))
				this.sql.run('DELETE FROM documents WHERE record = ? AND name = ?', id, name);
			return false;
		});
	}

	list(directory: string, at: number): void {
		const [owner, , key] = this.name;
		this.sql.run('INSERT OR REPLACE INTO listings VALUES (?, ?, ?, ?)', owner, key, directory, at);
	}

	unlist(): void {
		const [owner, kind, key] = this.name;
		if (kind === 'session')
			this.sql.run('DELETE FROM listings WHERE owner = ? AND key = ?', owner, key);
	}

	private get id(): number {
		return this.row?.id ?? 0;
	}

	private writableId(): number {
		const text = "INSERT INTO records (owner, kind, key, state) VALUES (?, ?, ?, '')";
		this.row ??= { id: this.sql.run(text, ...this.name).lastInsertRowid, state: '' };
		return this.row.id;
	}
}
