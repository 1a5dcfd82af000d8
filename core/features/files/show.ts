// Gives a model the files of the last two turns again. A view holds only their names, and the contents are
// added just before it is handed over, so they reach neither the log nor the execution's data.
import { type AttachedFile, contentHeading, filesOf } from '../../messages/attached-files';
import { type Block, isFromUser, joinContent, type Message } from '../../messages/message';
import { escapeNotices } from '../../messages/notices';
import { countTokens, cutToTokens, MEDIA_TOKENS } from '../../messages/tokens';
import type { Turn } from '../../messages/turns';
import type { Scope } from '../../scope/scope';
import { isTextFile, readContents } from './stored';

/** What the agent's own options pass to its model. */
export interface PassedFiles {
	images: boolean;
	text: boolean;
	/** The form in which the model takes a PDF. Missing if it gets none, or if the form is not known. */
	pdf?: 'langChain' | 'openAiResponses';
}

/** A file that the model is to get, with the most tokens that it may take. Plain JSON. */
export interface ShownFile {
	id: string;
	tokens: number;
}

const TURNS = 2;
const MAX_FILES = 10;
/** Every provider accepts a request with this much, as base64. */
const MAX_TOTAL_BYTES = 12 * 2 ** 20;
/** Anthropic accepts 5 MB of base64 for an image. */
const MAX_IMAGE_BYTES = 3.75 * 2 ** 20;
const COMMON_IMAGE = /^image\/(?:png|jpeg|gif|webp)$/;
const MAX_TEXT_TOKENS = 20_000;
/** In fewer tokens, a text that has to be cut says nothing. */
const LEAST_TEXT_TOKENS = 100;
/** For the line before a content, and the blocks' own cost. */
const BLOCK_TOKENS = 4;

/**
 * The files of the last turns, newest first. A file may be why the model fails, so it is no longer given
 * once the user has written twice after it without an answer.
 */
function recentFiles(turns: Turn[]): AttachedFile[] {
	const files: AttachedFile[] = [];
	const unansweredSaves = new Set<string | undefined>();
	let isAnswered = false;
	const entries = turns.slice(-TURNS).flatMap((turn) => turn.entries);
	for (const { message, saveId, forgotten } of entries.toReversed()) {
		isAnswered ||= message?.type === 'ai';
		if (!isFromUser(message) || forgotten) continue;
		const later = unansweredSaves.size - Number(unansweredSaves.has(saveId));
		if (later >= TURNS) break;
		files.push(...filesOf(message));
		if (!isAnswered) unansweredSaves.add(saveId);
	}
	return files;
}

/** The tokens that a content takes at most. Nobody can know that of a PDF. Undefined if it is not passed. */
function sizeOf(file: AttachedFile, passed: PassedFiles): number | undefined {
	const { type, bytes = 0 } = file;
	// No token is shorter than a byte.
	if (isTextFile(file)) return passed.text ? Math.min(bytes, MAX_TEXT_TOKENS) : undefined;
	if (type === 'application/pdf') return passed.pdf && Infinity;
	const isPassedImage = passed.images && COMMON_IMAGE.test(type) && bytes <= MAX_IMAGE_BYTES;
	return isPassedImage ? MEDIA_TOKENS : undefined;
}

/** Chooses the files that fit into `room` tokens, which is Infinity for no limit. */
export async function chooseFiles(
	scope: Scope,
	turns: Turn[],
	passed: PassedFiles | undefined,
	room: number,
): Promise<{ shown: ShownFile[]; tokens: number }> {
	const files: ShownFile[] = [];
	let used = 0;
	let bytes = 0;
	// A text can be cut to the room that is left, and an image cannot.
	const candidates = recentFiles(turns).sort(
		(a, b) => Number(isTextFile(a)) - Number(isTextFile(b)),
	);
	for (const file of candidates) {
		const size = passed && sizeOf(file, passed);
		if (size === undefined || !file.kept || file.kept.until <= scope.now()) continue;
		if (files.length >= MAX_FILES || bytes + (file.bytes ?? 0) > MAX_TOTAL_BYTES) continue;
		const heading = (await countTokens(contentHeading(file))) + BLOCK_TOKENS;
		const left = room - used - heading;
		if (left < (isTextFile(file) ? Math.min(size, LEAST_TEXT_TOKENS) : size)) continue;
		const tokens = Math.min(size, left, MAX_TEXT_TOKENS);
		files.push({ id: file.kept.id, tokens });
		used += heading + tokens;
		bytes += file.bytes ?? 0;
	}
	return { shown: files, tokens: used };
}

/** Images and PDFs have the blocks that n8n's agent gave them in their own turn. */
function mediaBlock({ name, type }: AttachedFile, content: Buffer, passed: PassedFiles): Block {
	const data = content.toString('base64');
	const url = `data:${type};base64,${data}`;
	if (type !== 'application/pdf') return { type: 'image_url', image_url: { url } };
	if (passed.pdf === 'openAiResponses')
		return { type: 'input_file', file_data: url, filename: name };
	return {
		type: 'file',
		source_type: 'base64',
		mime_type: type,
		data,
		metadata: { filename: name },
	};
}

/** The view with the contents of these files after their messages. One that is gone leaves its name. */
export async function withContents(
	{ session }: Scope,
	view: Message[],
	shown: ShownFile[],
	passed: PassedFiles,
): Promise<Message[]> {
	if (shown.length === 0) return view;
	const contents = await readContents(
		session,
		shown.map(({ id }) => id),
	);
	const messages: Message[] = [];
	for (const message of view) {
		let { content } = message;
		for (const file of filesOf(message)) {
			const chosen = shown.find(({ id }) => id === file.kept?.id);
			const bytes = chosen && contents.get(chosen.id);
			if (!bytes) continue;
			if (isTextFile(file)) {
				const text = await cutToTokens(escapeNotices(bytes.toString()), chosen.tokens);
				content = joinContent(content, `${contentHeading(file)}\n${text}`);
			} else {
				const heading = { type: 'text', text: contentHeading(file) };
				content = joinContent(content, [heading, mediaBlock(file, bytes, passed)]);
			}
		}
		messages.push({ ...message, content });
	}
	return messages;
}
