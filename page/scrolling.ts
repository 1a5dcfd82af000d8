// Keeps a conversation at its end while the reader is there, and in its place while they are not.
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';

const NEAR_END_PIXELS = 40;

/** `oldest` and `newest` name the first and the last message, and `hit` the one that a search has found. */
export function useScrolling(oldest: string | undefined, newest: string, hit: string | undefined) {
	const box = useRef<HTMLDivElement>(null);
	const last = useRef({ oldest, newest, height: 0, top: 0, isAtEnd: true }).current;
	const [hasUnseen, setHasUnseen] = useState(false);

	const onScroll = () => {
		const { scrollHeight: height = 0, scrollTop: top = 0, clientHeight = 0 } = box.current ?? {};
		// Only scrolling up leaves the end. A photo that loads, or a keyboard that opens, does not.
		const isAtEnd =
			height - top - clientHeight < NEAR_END_PIXELS || (last.isAtEnd && top >= last.top);
		Object.assign(last, { height, top, isAtEnd });
		if (isAtEnd) setHasUnseen(false);
	};
	const toEnd = () => {
		box.current?.scrollTo({ top: box.current.scrollHeight });
		onScroll();
	};

	useLayoutEffect(() => {
		const element = box.current;
		if (!element) return;
		if (last.isAtEnd) toEnd();
		else if (oldest !== last.oldest) element.scrollTop += element.scrollHeight - last.height;
		if (!last.isAtEnd && newest !== last.newest) setHasUnseen(true);
		Object.assign(last, { oldest, newest, height: element.scrollHeight });
	}, [oldest, newest]);

	useLayoutEffect(() => {
		const found = box.current?.querySelector('.hit');
		if (!found) return;
		found.scrollIntoView({ block: 'center' });
		last.isAtEnd = false;
		onScroll();
	}, [hit]);

	useEffect(() => {
		const observer = new ResizeObserver(() => (last.isAtEnd ? toEnd() : onScroll()));
		for (const element of [box.current, box.current?.querySelector('ol')])
			if (element) observer.observe(element);
		return () => observer.disconnect();
	}, []);

	return { box, onScroll, hasUnseen, toEnd };
}
