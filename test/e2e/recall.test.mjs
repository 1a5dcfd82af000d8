import { describe, expect, test } from 'vitest';

import { embeddingsModel } from '../../scripts/lib/workflows.mjs';
import { tokensOf } from '../../scripts/lib/validity.mjs';
import { unique } from '../support/backends.mjs';
import { conversations, publishDesk } from '../support/desk.mjs';
import { logOf, questions, useN8n } from '../support/n8n.mjs';
import { topicVector } from '../support/recall.mjs';

const n8n = useN8n();

const FACT = 'I cannot eat peanuts';
const QUESTION = 'Is the satay any good?';

const recalled = (request) => questions(request).find((text) => text.startsWith('[Excerpts')) ?? '';
const embedded = (text) =>
	n8n.model.embeddings.flatMap(({ input }) => input).filter((each) => each === text);

function botWith(type, parameters, options, credentials = n8n.openAi) {
	// As large as those of OpenAI's largest model.
	n8n.model.embed = (text) => topicVector(text, 3072).map((value) => value + 0.001);
	const memory = n8n.memory(type, {
		contextWindowLength: 1,
		...parameters,
		options: { recall: true, recallByMeaning: true, ...options },
	});
	const subNodes = [[embeddingsModel('Embeddings', credentials), 'ai_embedding', 'Memory']];
	return n8n.bot(memory, { subNodes });
}

describe('recall by meaning', () => {
	test.each([
		['in process', 'windowBufferMemory', {}],
		['in a file', 'windowBufferMemory', { storage: 'file' }],
		['in Postgres', 'postgresMemory', {}],
		['in Redis', 'redisMemory', {}],
	])('works %s, and logs no vector', async (_where, type, parameters) => {
		const bot = await botWith(type, parameters);
		const user = unique();
		for (const text of [FACT, 'My dog is ill', 'Hello', 'Thanks']) await bot.say(user, text);
		expect(recalled(await bot.say(user, QUESTION))).toContain(FACT);
		const execution = await bot.execution();
		expect(logOf(execution).flatMap(({ warnings }) => warnings ?? [])).toEqual([]);
		expect(Buffer.byteLength(execution.text)).toBeLessThan(40_000);
		expect(embedded(FACT)).toHaveLength(1);
	});

	test('logs whose memory it was, what each part took, and what its own models read', async () => {
		const options = { userKey: '={{ $json.person }}', facts: true };
		const bot = await botWith('windowBufferMemory', { sessionTTL: 3600 }, options);
		const entries = [];
		const say = async (person, text) => {
			await bot.run({ user: person ?? 'visitor', person, text });
			const log = logOf(await bot.execution());
			entries.push(...log);
			return log[0];
		};
		for (const text of ['I live in Lyon', FACT, 'Hello']) await say('ann', text);
		let load;
		await expect
			.poll(async () => (load = await say('ann', QUESTION)).facts)
			.toContain('Lives in Lyon');

		expect(Object.keys(load)[0]).toBe('whatHappened');
		expect(load.whatHappened).toMatch(
			/^Gave the model 1 turn, \d facts? and \d excerpts?: \d+ tokens\. The user is "ann"\./,
		);
		const excerpts = load.messages.findIndex(({ content }) => content.startsWith('[Excerpts'));
		const size = (from, to) => tokensOf(load.messages.slice(from, to));
		expect(load.userKey).toBe('ann');
		expect(load.tokensByPart).toEqual({
			turns: size(-2),
			facts: size(0, excerpts),
			recalled: size(excerpts, -2),
		});
		const callsFor = (purpose) =>
			entries.reduce((sum, { modelTokens }) => sum + (modelTokens?.[purpose]?.calls ?? 0), 0);
		expect(callsFor('facts') > 0).toBe(true);
		expect(callsFor('embeddings') > 3).toBe(true);
		expect(callsFor('facts')).toBeLessThanOrEqual(n8n.summaryCalls().length);

		expect(await say(undefined, 'Hello')).toMatchObject({
			whatHappened: 'Gave the model no earlier turns. The user is anonymous.',
			userKey: null,
			warnings: [expect.stringMatching(/^User Key {{ \$json.person }} found nothing/)],
		});
	});

	test("reaches the user's other conversations, and nobody else's", async () => {
		const bot = await botWith('postgresMemory', {}, { userKey: '={{ $json.person }}' });
		const ann = unique();
		const bob = unique();
		const say = async (person, text) => {
			await bot.run({ user: unique(), person, text });
			return recalled(n8n.asked().at(-1));
		};
		await say(ann, FACT);
		// Once as a question, and once as a passage.
		await expect.poll(() => embedded(FACT)).toHaveLength(2);
		expect(await say(bob, QUESTION)).toBe('');
		expect(await say(ann, QUESTION)).toContain(`another conversation]\nUser: ${FACT}`);
	});

	test('a failing model leaves recall by words, and a warning without its key', async () => {
		const apiKey = unique('secret');
		const credentials = await n8n.api.credential('openAiApi', {
			apiKey,
			url: `${n8n.model.url}/v1`,
		});
		const bot = await botWith('redisMemory', {}, {}, credentials);
		const user = unique();
		n8n.model.embed = () => Promise.reject(new Error(`no quota for ${apiKey}`));
		for (const text of [FACT, 'Hello']) await bot.say(user, text);
		expect(recalled(await bot.say(user, 'peanuts?'))).toContain(FACT);
		const execution = await bot.execution();
		expect(logOf(execution)[0].warnings).toEqual([expect.stringMatching(/words only.*no quota/)]);
		expect(execution.text).not.toContain(apiKey);
	});
});

test("a returning customer's excerpts have the day in question and a colleague's words, and no filler", async () => {
	const options = { recall: true, userKey: '={{ $json.person }}' };
	const { run } = await publishDesk(n8n, n8n.memory('postgresMemory', { options }), [
		conversations('import', { operation: 'import', messages: '={{ $json.messages }}' }),
		conversations('append', { operation: 'append', text: '={{ $json.text }}' }),
	]);
	const person = unique();
	const user = unique();
	const said = (day, ...texts) =>
		texts.map((text, n) => ({ role: n % 2 ? 'assistant' : 'user', text, at: `${day}T15:00:00Z` }));
	const messages = [
		...said('2025-03-04', 'I take the blue tiles', 'Shall I order forty boxes?', 'Yes', 'Got it!'),
		...said('2025-03-04', 'Thanks, bye', 'Bye!', 'And white grout for the floor', 'Will do'),
		...said('2025-03-20', 'My kettle leaks', 'I will fetch someone'),
	];
	await run('import', { user, person, messages });
	await run('append', { user, text: 'We will refund you by Friday' });
	const ask = async (text) => {
		await run('Agent', { user: unique(), person, text });
		return recalled(n8n.asked().at(-1));
	};

	expect(await ask('What did we decide on 4 March 2025?')).toContain(
		[
			'[2025-03-04, Tuesday, another conversation]',
			'User: I take the blue tiles',
			'Assistant: Shall I order forty boxes?',
			'User: Yes',
			'[…]',
			'User: And white grout for the floor',
		].join('\n'),
	);
	expect(await ask('Where is my refund?')).toContain('Colleague: We will refund you by Friday');
});
