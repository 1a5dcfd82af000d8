// A message's files must outlast its execution, which ends when a later message takes over the burst.
import type {
	IBinaryData,
	IBinaryKeyData,
	IExecuteFunctions,
	INodeExecutionData,
} from 'n8n-workflow';

import { largeMediaIn, MAX_MEDIA_CHARS } from '../../core/features/gate/fields';
import type { Arrival } from '../../core/features/gate/state';

/**
 * Returns a small file inline, to be stored with its message. A large file stays in n8n's storage, and only
 * its reference is returned.
 */
async function persistFile(
	ctx: IExecuteFunctions,
	itemIndex: number,
	name: string,
	file: IBinaryData,
) {
	const { id, ...described } = file;
	// n8n renames a webhook's files when its execution ends.
	const isLasting = id !== undefined && !id.includes('/temp/');
	if (isLasting && (await ctx.helpers.getBinaryMetadata(id)).fileSize > MAX_MEDIA_CHARS)
		return file;
	const bytes = await ctx.helpers.getBinaryDataBuffer(itemIndex, name);
	if (bytes.length <= MAX_MEDIA_CHARS) return { ...described, data: bytes.toString('base64') };
	return await ctx.helpers.prepareBinaryData(bytes, file.fileName, file.mimeType);
}

/** Collects an item's binary data, and if asked to, any large base64 files in its fields. */
export async function collectFiles(
	ctx: IExecuteFunctions,
	itemIndex: number,
	item: INodeExecutionData,
	takesInlineMedia: boolean,
) {
	const files: IBinaryKeyData = {};
	for (const [name, file] of Object.entries(item.binary ?? {}))
		files[name] = await persistFile(ctx, itemIndex, name, file);
	const inline = takesInlineMedia ? largeMediaIn(item.json) : [];
	for (const [index, encoded] of inline.entries()) {
		const bytes = Buffer.from(encoded.slice(encoded.indexOf(',') + 1), 'base64');
		files[`inline${index || ''}`] = await ctx.helpers.prepareBinaryData(bytes);
	}
	return Object.keys(files).length > 0 ? files : undefined;
}

/**
 * All files of a burst, and which message each belongs to. The output item's own files keep their names, and
 * the others get a suffix.
 */
export function burstFiles(burst: Arrival[], ownToken: string | undefined) {
	const binary: IBinaryKeyData = {};
	const attachments = burst.flatMap(({ token, attachment, files = {} }, message) => {
		const names = Object.entries(files).map(([name, file]) => {
			const unique = token === ownToken ? name : `${name}_${message}`;
			binary[unique] = file as IBinaryData;
			return unique;
		});
		return (attachment ?? names[0]) ? { message, type: attachment ?? null, binary: names } : [];
	});
	return { binary, attachments };
}
