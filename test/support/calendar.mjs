import { hash } from 'node:crypto';

const NAMES = ['Standup', 'Lunch with Bo', 'Review', 'Dentist', 'Gym', 'School run', 'Call Mum'];

/** Events with the fields that Google Calendar returns. */
export function calendarEvents(count) {
	return Array.from({ length: count }, (_, n) => {
		const id = hash('sha1', `event ${n}`).slice(0, 26);
		const at = (hour) => ({
			dateTime: `2026-03-04T${hour}:00:00+01:00`,
			timeZone: 'Europe/Berlin',
		});
		return {
			kind: 'calendar#event',
			etag: `"${3_400_000_000_000_000 + n}"`,
			id,
			status: 'confirmed',
			htmlLink: `https://www.google.com/calendar/event?eid=${btoa(id)}`,
			created: `2026-02-1${n % 10}T08:00:00.000Z`,
			summary: `${NAMES[n % NAMES.length]} ${n}`,
			description: `Bring the papers of case ${n}. `.repeat(6),
			creator: { email: 'ann@example.com', self: true },
			start: at(10 + (n % 10)),
			end: at(11 + (n % 10)),
			iCalUID: `${id}@google.com`,
		};
	});
}
