// Times as the model and the nodes' outputs show them.
import { DateTime } from 'luxon';

function inZone(at: number, zone: string): DateTime {
	return DateTime.fromMillis(at, { zone, locale: 'en' });
}

/** Such as "2026-03-04 13:00". */
export function minuteOf(at: number, timeZone: string): string {
	return inZone(at, timeZone).toFormat('yyyy-MM-dd HH:mm');
}

/** Such as "2026-03-04". */
export function dayOf(at: number, timeZone: string): string {
	return inZone(at, timeZone).toFormat('yyyy-MM-dd');
}

/** Such as "Wednesday". */
export function weekdayOf(at: number, timeZone: string): string {
	return inZone(at, timeZone).toFormat('cccc');
}

export function isoOf(at: number | undefined): string | null {
	return at === undefined ? null : new Date(at).toISOString();
}
