import type { IDataObject, INodeExecutionData } from 'n8n-workflow';

export type Exit = 'ready' | 'paused' | 'skipped';

/** The node's three outputs. */
export class Exits {
	private readonly items: Record<Exit, INodeExecutionData[]> = {
		ready: [],
		paused: [],
		skipped: [],
	};

	/** Gives the item's index on that output. */
	add(exit: Exit, itemIndex: number, item: INodeExecutionData, fields?: IDataObject): number {
		const json = { ...item.json, ...fields };
		return this.items[exit].push({ ...item, json, pairedItem: { item: itemIndex } }) - 1;
	}

	all(): INodeExecutionData[][] {
		return [this.items.ready, this.items.paused, this.items.skipped];
	}
}
