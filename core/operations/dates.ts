import { DateTime } from 'luxon';

/** Below this, an epoch time is in seconds. As ms, it would be before March 1973. */
const MAX_EPOCH_SECONDS = 1e11;
const MAX_EPOCH_MS = 1e14;

const DAY_FORMATS = [
	'yyyy-M-d',
	'yyyy/M/d',
	'd.M.yyyy',
	'd/M/yyyy',
	'M/d/yyyy',
	'd MMM yyyy',
	'MMM d, yyyy',
];

/** A date as a sheet shows it, if all the formats that fit agree on it. */
function readSheetTime(text: string, zone: string): number | undefined {
	const [, clock, seconds, halfOfDay] = /( \d\d?:\d\d(:\d\d)?( [ap]m)?)$/i.exec(text) ?? [];
	const minutes = `${halfOfDay ? ' h' : ' H'}:mm`;
	const clockFormat = clock ? minutes + (seconds ? ':ss' : '') + (halfOfDay ? ' a' : '') : '';
	const [first, ...others] = DAY_FORMATS.map((dayFormat) =>
		DateTime.fromFormat(text, dayFormat + clockFormat, { zone, locale: 'en-US' }),
	).filter((date) => date.isValid);
	return first && others.every((date) => date.equals(first)) ? first.toMillis() : undefined;
}

/**
 * Takes an ISO, SQL or sheet's date, or an epoch time in seconds or ms. A date without a zone is in the
 * given one. Gives undefined for anything else, such as 01/02/2026, which can be read two ways.
 */
export function readTime(given: unknown, zone: string): number | undefined {
	if (given instanceof Date || DateTime.isDateTime(given)) return given.valueOf() || undefined;
	const text = typeof given === 'string' || typeof given === 'number' ? String(given).trim() : '';
	if (/^\d{9,}(\.\d+)?$/.test(text)) {
		const ms = Math.round(Number(text) * (Number(text) < MAX_EPOCH_SECONDS ? 1000 : 1));
		return ms < MAX_EPOCH_MS ? ms : undefined;
	}
	if (!/^\d{4}-\d\d-\d\d/.test(text)) return readSheetTime(text, zone);
	const dates = [DateTime.fromISO(text, { zone }), DateTime.fromSQL(text, { zone })];
	return dates.find((date) => date.isValid)?.toMillis() ?? readSheetTime(text, zone);
}
