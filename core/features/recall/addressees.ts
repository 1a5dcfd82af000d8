// A colleague's message often has no User Key, because the inbox does not know it.
import { type Block, COLUMN, ROW, sourceIn } from './stored/block';

/**
 * A conversation's blocks, in which each reply without a user belongs to the user and workflow of the
 * message that it follows. Like all of the index this is only a hint, and each hit is checked when it is read.
 */
export function withAddressees(blocks: Block[]): Block[] {
	let asker = { user: 0, workflow: 0 };
	return blocks.map((block) => {
		let { table } = block;
		for (let start = 0; start < table.length; start += ROW) {
			const source = sourceIn(table[start + COLUMN.shape] ?? 0);
			const user = table[start + COLUMN.user] ?? 0;
			if (source === 'user') asker = { user, workflow: table[start + COLUMN.workflow] ?? 0 };
			if (source !== 'reply' || user !== 0 || asker.user === 0) continue;
			if (table === block.table) table = table.slice();
			table[start + COLUMN.user] = asker.user;
			table[start + COLUMN.workflow] = asker.workflow;
		}
		return { ...block, table };
	});
}
