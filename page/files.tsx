// The files that came with a message. Only the node decides that one is safe to show.
import { useEffect, useRef, useState } from 'preact/hooks';

import type { Transcript } from '../nodes/MemoryInbox/protocol';
import { ask, problemOf } from './server';

export type Attached = NonNullable<Transcript['messages'][number]['files']>[number];

/** A browser saves a file of this type, and never opens it. */
const OPAQUE = 'application/octet-stream';

/** Some channels name no proper type, so the node looks into those files too. */
const MAY_BE_SHOWN = /^(?:image\/|audio\/|application\/(?:ogg|octet-stream)|$)/i;

export function download(name: string, content: BlobPart): void {
	const href = URL.createObjectURL(new Blob([content], { type: OPAQUE }));
	Object.assign(document.createElement('a'), { href, download: name }).click();
	setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

async function fetchFile(key: string, id: string) {
	const { data, inlineType } = await ask('file', { key, id });
	const text = atob(data);
	const bytes = new Uint8Array(text.length).map((_zero, index) => text.charCodeAt(index));
	return { bytes, inlineType };
}

function formatSize(bytes: number): string {
	return bytes < 2 ** 20 ? `${Math.ceil(bytes / 1024)} KB` : `${(bytes / 2 ** 20).toFixed(1)} MB`;
}

function KeptFile({ chat, id, file }: { chat: string; id: string; file: Attached }) {
	const [shown, setShown] = useState<{ url: string; isImage: boolean }>();
	const [problem, setProblem] = useState<string>();
	const [isLarge, setIsLarge] = useState(false);
	const box = useRef<HTMLDivElement>(null);
	const fail = (error: unknown) => setProblem(problemOf(error));
	// A picture or a sound is fetched once it scrolls into view, and any other file only on request.
	useEffect(() => {
		if (!box.current || !MAY_BE_SHOWN.test(file.type)) return undefined;
		let url = '';
		const show = async () => {
			const { bytes, inlineType: type } = await fetchFile(chat, id);
			if (!type || !box.current) return;
			url = URL.createObjectURL(new Blob([bytes], { type }));
			setShown({ url, isImage: type.startsWith('image/') });
		};
		const observer = new IntersectionObserver((entries) => {
			if (!entries.some(({ isIntersecting }) => isIntersecting)) return;
			observer.disconnect();
			show().catch(fail);
		});
		observer.observe(box.current);
		return () => {
			observer.disconnect();
			URL.revokeObjectURL(url);
		};
	}, [id]);
	const save = async () => {
		download(file.name || 'file', (await fetchFile(chat, id)).bytes);
		setProblem(undefined);
	};
	const hide = () => setShown(undefined);
	return (
		<div class="file" ref={box}>
			{shown?.isImage && (
				<button class="photo" aria-pressed={isLarge} onClick={() => setIsLarge(!isLarge)}>
					<img src={shown.url} alt={file.name} onError={hide} />
				</button>
			)}
			{shown && !shown.isImage && (
				<audio controls src={shown.url} aria-label={file.name} onError={hide} />
			)}
			<button class="link" onClick={() => void save().catch(fail)}>
				Download <bdi>{file.name}</bdi> {file.bytes !== null && `(${formatSize(file.bytes)})`}
			</button>
			{problem && <p class="muted">{problem}</p>}
		</div>
	);
}

export function Attachment({ chat, file }: { chat: string; file: Attached }) {
	const { id, name, keptUntil } = file;
	if (id && Date.parse(keptUntil ?? '') > Date.now())
		return <KeptFile chat={chat} id={id} file={file} />;
	return (
		<p class="file muted">
			<span>
				<bdi>{name}</bdi> {id ? 'is no longer kept.' : 'was not kept.'}
			</span>
		</p>
	);
}
