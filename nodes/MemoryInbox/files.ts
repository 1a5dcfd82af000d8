// A customer's file, for the page. Its first bytes decide whether it is shown, whatever type its sender named.
import { KeptFiles, readContents } from '../../core/features/files/stored';
import type { Scope } from '../../core/scope/scope';
import { readFrom } from '../../core/storage/update';
import type { ServedFile } from './protocol';
import { Refusal } from './request';

/** The pictures and sounds that cannot hold a script, each with the way that its files begin. */
const HARMLESS_TYPES: Record<string, RegExp> = {
	'image/png': /^\x89PNG\r\n/,
	'image/jpeg': /^\xff\xd8\xff/,
	'image/gif': /^GIF8[79]a/,
	'image/webp': /^RIFF.{4}WEBP/s,
	'audio/ogg': /^OggS/,
	'audio/wav': /^RIFF.{4}WAVE/s,
	'audio/mpeg': /^(?:ID3|\xff[\xe2\xe3\xf2\xf3\xfa\xfb])/,
	'audio/aac': /^\xff[\xf1\xf9]/,
	'audio/mp4': /^.{4}ftyp(?:M4A |mp4[12]|iso[m\d])/s,
	'audio/webm': /^.\x45\xdf\xa3/s,
};

export async function serveFile({ session }: Scope, id: string): Promise<ServedFile> {
	const kept = KeptFiles.from(await readFrom(session, { documents: [KeptFiles] }));
	const isOwn = kept.some((file) => file.id === id);
	const content = isOwn && (await readContents(session, [id])).get(id);
	if (!content)
		throw new Refusal(410, 'This file is no longer kept', 'Ask the customer to send it again.');
	const start = content.toString('latin1', 0, 16);
	const [inlineType] = Object.entries(HARMLESS_TYPES).find(([, mark]) => mark.test(start)) ?? [];
	return { data: content.toString('base64'), inlineType };
}
