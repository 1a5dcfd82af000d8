import type { Position } from '../../../storage/contract';
import {
	type Block,
	COLUMN,
	languageIn,
	onlyAsksIn,
	pieceCountIn,
	pieceIn,
	positionAt,
	ROW,
	type Row,
	rowAt,
	rowsIn,
	sizeIn,
	sourceIn,
	termCountIn,
} from '../stored/block';

/** This many exchanges on either side of an exchange count as its neighbours. */
export const NEIGHBOURS = 2;

/** All the passages that one search covers. A row is a passage's number among them, oldest first. */
export class Corpus {
	readonly blocks: Array<Block & { firstRow: number }> = [];
	readonly rows: number;
	readonly languages = new Set<number>();
	readonly termCounts: Uint16Array;
	/** For each row, the number of its exchange: a user's message and what follows it. */
	readonly exchanges: Uint32Array;
	readonly meanTermCount: number;

	private readonly table: Uint32Array;
	private readonly firstRows: number[] = [];

	constructor(conversations: Block[][]) {
		this.rows = conversations.flat().reduce((sum, block) => sum + rowsIn(block), 0);
		this.table = new Uint32Array(this.rows * ROW);
		this.termCounts = new Uint16Array(this.rows);
		this.exchanges = new Uint32Array(this.rows);
		let row = 0;
		let exchange = 0;
		let language = -1;
		let terms = 0;
		for (const blocks of conversations) {
			this.firstRows.push(row);
			// Leave a gap, so that the end of one conversation is not a neighbour of the start of the next.
			exchange += NEIGHBOURS + 1;
			for (const block of blocks) {
				this.blocks.push({
					table: block.table,
					terms: block.terms,
					vectors: block.vectors,
					firstRow: row,
				});
				this.table.set(block.table, row * ROW);
				terms += block.terms.length;
				for (const end = row + rowsIn(block); row < end; row++) {
					const shape = this.cell(row, COLUMN.shape);
					if (sourceIn(shape) === 'user' && pieceIn(shape) === 0) exchange++;
					if (languageIn(shape) !== language) this.languages.add((language = languageIn(shape)));
					this.exchanges[row] = exchange;
					this.termCounts[row] = termCountIn(this.cell(row, COLUMN.lengths));
				}
			}
		}
		this.meanTermCount = terms / this.rows || 1;
	}

	/** The first row of the last conversation, which is the present one. */
	get ownFrom(): number {
		return this.firstRows.at(-1) ?? 0;
	}

	sourceAt(row: number): Row['source'] {
		return sourceIn(this.cell(row, COLUMN.shape));
	}

	sizeAt(row: number): number {
		return sizeIn(this.cell(row, COLUMN.lengths));
	}

	minuteAt(row: number): number {
		return this.cell(row, COLUMN.minute);
	}

	userAt(row: number): number {
		return this.cell(row, COLUMN.user);
	}

	workflowAt(row: number): number {
		return this.cell(row, COLUMN.workflow);
	}

	onlyAsks(row: number): boolean {
		return onlyAsksIn(this.cell(row, COLUMN.shape));
	}

	isPartOfLongMessage(row: number): boolean {
		return pieceCountIn(this.cell(row, COLUMN.shape)) > 1;
	}

	firstRowOf(conversation: number): number {
		return this.firstRows[conversation] ?? this.rows;
	}

	positionAt(row: number): Position {
		return positionAt(this.table, row);
	}

	at(row: number): Row & { conversation: number } {
		return Object.assign(rowAt(this.table, row), { conversation: this.conversationAt(row) });
	}

	conversationAt(row: number): number {
		return this.firstRows.findLastIndex((first) => first <= row);
	}

	termsAt(row: number): Uint32Array {
		const block = this.blocks.findLast(({ firstRow }) => firstRow <= row);
		const before = this.termCounts.subarray(block?.firstRow, row);
		const start = before.reduce((sum, count) => sum + count, 0);
		return block?.terms.subarray(start, start + (this.termCounts[row] ?? 0)) ?? new Uint32Array();
	}

	private cell(row: number, column: number): number {
		return this.table[row * ROW + column] ?? 0;
	}
}
