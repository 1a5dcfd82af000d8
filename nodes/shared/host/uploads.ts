// The binary data of an n8n item, as the core takes it.
import type { IBinaryData, INodeExecutionData } from 'n8n-workflow';

import type { Upload } from '../../../core/features/files/keep';
import type { NodeContext } from './internals';

async function uploadOf({ helpers }: NodeContext, file: IBinaryData): Promise<Upload> {
	const { id, data } = file;
	const name = file.fileName || 'file';
	const type = file.mimeType?.split(';')[0]?.trim().toLowerCase() || 'application/octet-stream';
	if (id === undefined) {
		const base64 = data.slice(data.indexOf(',') + 1);
		const bytes = Buffer.byteLength(base64, 'base64');
		return { name, type, bytes, read: async () => Buffer.from(base64, 'base64') };
	}
	const bytes = file.bytes ?? (await helpers.getBinaryMetadata(id)).fileSize;
	const read = async () => await helpers.binaryToBuffer(await helpers.getBinaryStream(id));
	return { name, type, bytes, read };
}

export async function uploadsOf(
	ctx: NodeContext,
	item: INodeExecutionData | undefined,
): Promise<Upload[]> {
	return await Promise.all(Object.values(item?.binary ?? {}).map((file) => uploadOf(ctx, file)));
}
