import { LRUCache } from 'lru-cache';

// Swedish writes a date and a time as ISO does. A formatter is slow to make.
const formats = new LRUCache<string, Intl.DateTimeFormat>({
	max: 50,
	memoMethod: (timeZone) =>
		new Intl.DateTimeFormat('sv-SE', { dateStyle: 'short', timeStyle: 'short', timeZone }),
});

/** Such as "2026-03-04 13:00". */
export function minuteOf(at: number, timeZone: string): string {
	return formats.memo(timeZone).format(at);
}

/** Such as "2026-03-04". */
export function dayOf(at: number, timeZone: string): string {
	return minuteOf(at, timeZone).slice(0, -6);
}

const WEEKDAYS = ['Sunday', 'Monday', 'Tuesday', 'Wednesday', 'Thursday', 'Friday', 'Saturday'];

export function weekdayOf(at: number, timeZone: string): string {
	return WEEKDAYS[new Date(dayOf(at, timeZone)).getUTCDay()] ?? '';
}

export function isoOf(at: number | undefined): string | null {
	return at === undefined ? null : new Date(at).toISOString();
}
