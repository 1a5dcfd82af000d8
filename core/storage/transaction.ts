// Collects the changes of one attempt at an update, and the conditions under which they may be committed.
import { randomUUID } from 'node:crypto';

import type { Commit, Document, Expectation } from './contract';
import type { AnyDocument, DocumentsRead, DocumentType, Lifetime } from './documents';
import type { Page } from './paging';

/** The parts of a commit that concern the messages and the conversation as a whole. */
export type LogChanges = Omit<Commit, 'expect' | 'put' | 'remove' | 'id'>;

export class Transaction {
	/** A store recognises a commit that arrives twice by this. */
	id: string = randomUUID();
	/** The update ends as 'erased', and nothing is committed. */
	isErased = false;

	private readonly values = new Map<AnyDocument, unknown>();
	private readonly written = new Map<AnyDocument, Lifetime | undefined>();
	private readonly rawDocuments = new Map<string, Document | undefined>();
	private readonly callbacks: Array<() => unknown> = [];
	private log: LogChanges = {};
	private expectation: Expectation = {};
	private lifetimeSeconds?: number;
	private commit?: Commit;

	constructor(
		readonly read: Page,
		private readonly namesRead: ReadonlySet<string>,
		/** Without this, `read.entries` is empty whatever the conversation holds. */
		readonly hasReadEntries: boolean,
	) {}

	/** The store's time. */
	get now(): number {
		return this.read.now;
	}

	/** Whether the document was stored when it was read. The commit depends on that. */
	has(type: AnyDocument): boolean {
		this.dependOn(type);
		return type.isStoredIn(this.read);
	}

	/** The document's value, with this transaction's changes. The commit depends on it. */
	get<Value>(type: DocumentType<Value>): Value {
		if (!this.values.has(type)) {
			this.dependOn(type);
			this.values.set(type, type.from(this.read));
		}
		return this.values.get(type) as Value;
	}

	/** As `get`, and the value is written back with whatever is done to it. */
	edit<Value>(type: DocumentType<Value>): Value {
		const value = this.get(type);
		if (!this.written.has(type)) this.written.set(type, undefined);
		return value;
	}

	/** `lifetime` takes the place of the document's usual one. */
	set<Value>(type: DocumentType<Value>, value: Value, lifetime?: Lifetime): void {
		if (this.namesRead.has(type.name)) this.dependOn(type);
		this.values.set(type, value);
		this.written.set(type, lifetime);
	}

	remove(type: AnyDocument): void {
		this.set(type, type.from({ documents: new Map() }));
		this.written.delete(type);
		this.rawDocuments.set(type.name, undefined);
	}

	/** Writes a document whose name is made at run time. Undefined removes it. */
	setRaw(name: string, document: Document | undefined): void {
		this.rawDocuments.set(name, document);
	}

	changeLog(changes: LogChanges): void {
		this.log = { ...this.log, ...changes };
	}

	/** Adds a condition on the messages. */
	expect(expectation: Pick<Expectation, 'span' | 'newest'>): void {
		this.expectation = { ...this.expectation, ...expectation };
	}

	/** If anything is committed, the holder's time to live starts again. Undefined leaves it as it is. */
	renewLifetime(seconds: number | undefined): void {
		this.lifetimeSeconds = seconds;
	}

	/** Runs once, after the attempt that succeeded. */
	afterCommit(callback: () => unknown): void {
		this.callbacks.push(callback);
	}

	async runAfterCommit(): Promise<void> {
		for (const callback of this.callbacks) await callback();
	}

	/** After the commit: brings an earlier read's documents up to date, so that it need not be made again. */
	applyTo({ documents }: DocumentsRead): void {
		for (const name of this.commit?.remove ?? []) documents.delete(name);
		for (const [name, document] of Object.entries(this.commit?.put ?? {}))
			documents.set(name, document);
	}

	/** Gives undefined when nothing was changed. */
	toCommit(): Commit | undefined {
		const documents = new Map(this.rawDocuments);
		for (const [type, lifetime] of this.written) {
			const document = type.encode(this.values.get(type), this.now);
			documents.set(type.name, document && { ...document, ...lifetime });
		}
		const put: Record<string, Document> = {};
		const remove: string[] = [];
		for (const [name, document] of documents) {
			const isKnownAbsent = this.namesRead.has(name) && !this.read.documents.has(name);
			if (document) put[name] = document;
			else if (!isKnownAbsent) remove.push(name);
		}
		const hasPuts = Object.keys(put).length > 0;
		if (!hasPuts && remove.length === 0 && Object.keys(this.log).length === 0) return undefined;
		const { generation, revision } = this.read;
		this.commit = {
			id: this.id,
			ttlSeconds: this.lifetimeSeconds,
			...this.log,
			expect: { generation, revision, ...this.expectation },
			put: hasPuts ? put : undefined,
			remove: remove.length > 0 ? remove : undefined,
		};
		return this.commit;
	}

	/** Makes the commit depend on a document that was decoded from `read` directly. */
	dependOn(type: AnyDocument): void {
		if (!this.namesRead.has(type.name))
			throw new Error(`The document "${type.name}" is not among those that this update reads`);
		const documents = { ...this.expectation.documents, [type.name]: type.versionIn(this.read) };
		this.expectation = { ...this.expectation, documents };
	}
}
