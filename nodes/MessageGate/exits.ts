import type { IDataObject, INodeExecutionData } from 'n8n-workflow';

export type Exit = 'ready' | 'paused' | 'skipped';

/** The node's three outputs. */
export class Exits {
	private readonly items: Record<Exit, INodeExecutionData[]> = {
		ready: [],
		paused: [],
		skipped: [],
	};

	add(exit: Exit, itemIndex: number, item: INodeExecutionData, fields?: IDataObject): void {
		const json = { ...item.json, ...fields };
		this.items[exit].push({ ...item, json, pairedItem: { item: itemIndex } });
	}

	all(): INodeExecutionData[][] {
		return [this.items.ready, this.items.paused, this.items.skipped];
	}
}
