// Has a model read each utterance as a new user's, and compares what is stored with what is expected.
import { mock } from 'node:test';

import { appendMessages } from '#core/conversation/append';
import { Runtime } from '#core/index';
import { recordOf } from '#core/operations/transcript';
import { setFact } from '#core/operations/user-facts';
import { Facts } from '#core/features/facts/document';
import { isDone } from '#core/features/facts/fact';
import { freshStore, openMemory } from '../../scripts/lib/memory.mjs';
import { SENT_AT, UTTERANCES } from './utterances.mjs';

async function outcomeOf({ said, asked, owner }, learn) {
	const runtime = new Runtime();
	// With a short time to live, all that is unread is read after the next turn.
	const options = { runtime, learn, userKey: 'u', ttlSeconds: 86_400, timeoutMs: 600_000 };
	const { scope, memory, load, save, reports, warnings } = openMemory(freshStore(), 'key', options);
	const add = (role, text) => appendMessages(scope, [{ record: recordOf({ role, text }) }]);
	const messages = [said].flat();
	if (owner) await setFact(scope, scope.user, owner);
	if (asked) await add('assistant', asked);
	await load(messages[0]);
	for (const text of messages.slice(0, -1)) await add('user', text);
	await save(messages.at(-1), 'OK.');
	await runtime.idle();
	await memory.close();

	const stateOf = (fact) =>
		isDone(fact) ? ' (done)' : fact.until && ` (open until ${fact.until})`;
	const facts = Facts.from(await scope.user.shelf.read({ documents: [Facts.name] }));
	const dropped = reports.flatMap((report) => report.dropped ?? []);
	return {
		stored: facts.map((fact) => fact.text + (stateOf(fact) ?? '') + (fact.core ? ' (core)' : '')),
		notes: [...dropped.map(({ fact, reason }) => `Dropped "${fact}": ${reason}`), ...warnings],
		hasFailed: warnings.length > 0,
	};
}

function isAsExpected({ facts, never }, stored) {
	const isStored = (pattern) => stored.some((text) => pattern.test(text));
	return facts ? facts.every(isStored) && !(never && isStored(never)) : stored.length === 0;
}

/** Prints each outcome, and gives the counts for each kind of utterance. */
export async function judgeUtterances(learn) {
	// Messages are dated by the store's clock, and the expected dates are fixed.
	const clock = mock.method(Date, 'now', () => SENT_AT);
	const counts = {};
	const all = { utterances: 0, 'as expected': 0 };
	for (const [kind, utterances] of Object.entries(UTTERANCES)) {
		counts[kind] = { utterances: 0, 'as expected': 0 };
		for (const utterance of utterances) {
			const { stored, notes, hasFailed } = await outcomeOf(utterance, learn);
			const isRight = !hasFailed && isAsExpected(utterance, stored);
			const said = [utterance.said].flat().join(' / ');
			console.log(`${isRight ? 'ok  ' : 'MISS'} ${said} → ${stored.join(' | ') || 'nothing'}`);
			for (const note of notes) console.log(`       ${note}`);
			for (const count of [counts[kind], all]) {
				count.utterances++;
				count['as expected'] += Number(isRight);
			}
		}
	}
	clock.mock.restore();
	return { ...counts, All: all };
}
