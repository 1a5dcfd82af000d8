// Who needs a colleague: the count in the tab's title, and the sound when someone is added.
import { useEffect, useRef, useState } from 'preact/hooks';

import type { ReadActions } from '../nodes/MemoryInbox/protocol';
import { useRefresh } from './refresh';
import { ask, setup } from './server';

let audio: AudioContext | undefined;

/** A browser plays sound only after this has run during a click or a tap. */
export function allowSound(): AudioContext {
	audio ??= new AudioContext();
	void audio.resume();
	return audio;
}

export function chime(): void {
	const context = allowSound();
	const now = context.currentTime;
	const tone = new OscillatorNode(context, { frequency: 660 });
	const volume = new GainNode(context, { gain: 0.3 });
	tone.frequency.setValueAtTime(880, now + 0.15);
	volume.gain.setTargetAtTime(0, now + 0.2, 0.1);
	tone.connect(volume).connect(context.destination);
	tone.start();
	tone.stop(now + 0.8);
}

export function useWaiting(hasSound: boolean) {
	const [loaded, setLoaded] = useState<ReadActions['waiting']['result']>();
	useRefresh(
		'',
		async (_isCurrent, isRefresh) => setLoaded(await ask('waiting', { isRefresh })),
		'always',
	);
	const { conversations = [], failed = [], hasMore } = loaded ?? {};
	const onlyFailed = failed.filter(({ key }) => !conversations.some((row) => row.key === key));
	const rows = [...conversations, ...onlyFailed];
	const orMore = hasMore ? '+' : '';

	const known = useRef<string[]>(undefined);
	useEffect(() => {
		if (!loaded) return;
		const before = known.current;
		known.current = rows.map(({ key, waitingSince }) => JSON.stringify([key, waitingSince]));
		if (hasSound && before && known.current.some((wait) => !before.includes(wait))) chime();
		document.title = rows.length > 0 ? `(${rows.length}${orMore}) ${setup.title}` : setup.title;
	}, [loaded]);
	return { rows, count: `${conversations.length}${orMore}`, failedCount: failed.length };
}

export type Waiting = ReturnType<typeof useWaiting>;
