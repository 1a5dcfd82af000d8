// Forgetting reaches every message that repeats a value, and says truly what it did. On every store.
import { describe, expect, test } from 'vitest';

import { ACTION_NAMES } from '#core/agent/tool/actions';
import { useMemory } from '#core/agent/tool/index';
import { appendMessages } from '#core/conversation/append';
import { setSummary } from '#core/features/summary/document';
import { toLangChain } from '#core/messages/langchain';
import { normalize } from '#core/messages/normalize';
import { importMessages } from '#core/operations/import';
import { recordOf } from '#core/operations/transcript';
import { deleteFact, setFact } from '#core/operations/user-facts';
import { ai, human, result } from '../../scripts/lib/turns.mjs';
import { BACKENDS } from '../support/backends.mjs';
import { usePeople } from '../support/people.mjs';
import { watched } from '../support/watching.mjs';

const SETTINGS = { actions: ACTION_NAMES, searchTokens: 600 };
const NO_FACTS = { learn: undefined };
const ADDRESS = 'My address is 12 Baker Street, Leeds';
const VALUE = /Baker|Leeds/;

describe.each(BACKENDS)('%s', (_name, open) => {
	const bot = usePeople(open);

	/** A turn in which the agent calls the tool, and then gives the reply. Gives the tool's answer. */
	async function call(key, args, { question = 'please', reply = 'done', ...options } = {}) {
		const notes = {};
		const opened = bot.open(key, { ...options, memoryTools: { names: ['Memory'], notes } });
		await opened.load(question);
		await bot.runtime.idle();
		const answer = await useMemory(opened.scope, SETTINGS, args, notes);
		const request = ai('', { tool_calls: [{ id: 'c1', name: 'Memory', args }] });
		const turn = [human(question), request, result('c1', answer), ai(reply)];
		await opened.memory.chatHistory.addMessages(turn.map(normalize).map(toLangChain));
		await opened.memory.close();
		await bot.runtime.idle();
		return answer;
	}
	const remember = (key, text, options) =>
		call(key, { action: 'remember', text }, { ...NO_FACTS, ...options });
	const forget = (text, options) =>
		call('now', { action: 'forget', text }, { ...NO_FACTS, ...options });
	const remove = (text, options) =>
		deleteFact(bot.scope('any', options), bot.last.scope.user, text);

	/** All that a model can get: each chat's window with its tool calls, Recall, and the tool's search. */
	async function reachable(keys, options) {
		const question = 'address Baker Street Leeds parcel tea Lyon';
		const views = [];
		for (const key of [...keys, 'fresh'])
			views.push(await bot.open(key, { turns: 50, ...NO_FACTS, ...options }).load(question));
		const found = await useMemory(bot.scope('fresh'), SETTINGS, {
			action: 'search',
			text: question,
		});
		return JSON.stringify([
			views.flat().map(({ content, tool_calls }) => [content, tool_calls]),
			found,
		]);
	}

	test("it reaches the bot's repeats, tool traffic and a colleague's words, in every conversation", async () => {
		await remember('a', 'Lives at 12 Baker Street, Leeds', { question: ADDRESS });
		await bot.say('a', 'Where will you send my parcel?', {
			...NO_FACTS,
			reply: 'To 12 Baker Street, Leeds.',
		});
		const args = { street: '12 Baker\nStreet' };
		const label = JSON.stringify({ to: 'Leeds', parcel: 77 });
		await appendMessages(
			bot.scope('b'),
			[
				human('Ship my parcel'),
				ai('', { tool_calls: [{ id: 's', name: 'ship', args }] }),
				result('s', label),
				ai('Shipped'),
			].map((record) => ({ record })),
		);
		const colleague = bot.scope('b', { userKey: undefined });
		await appendMessages(colleague, [
			{ record: recordOf({ role: 'operator', text: 'Baker Street, yes?' }) },
		]);
		expect(await reachable(['a', 'b'])).toMatch(VALUE);

		const answer = await forget('Lives at 12 Baker Street, Leeds', {
			question: 'Forget my address',
		});
		expect(answer).toMatch(
			/^Forgotten:\n- "Lives at 12 Baker Street, Leeds"\n.* 8 messages in 2 conversations/,
		);
		const left = await reachable(['a', 'b', 'now']);
		expect(left).not.toMatch(VALUE);
		expect(left).toContain('Where will you send my parcel?');
		expect(left).toContain('Shipped');
		expect((await bot.stored('a')).join()).toContain(ADDRESS);
	});

	test.each([
		['an escape in plain text', String.raw`Found: {"city": "M\u00fcnchen"}`],
		['JSON inside JSON', JSON.stringify({ body: String.raw`{"to":"Ann\nM\u00fcnchen"}` })],
		['a field name', '{"München":{"open":"daily"}}'],
		['a link', 'https://maps.example/?q=80331%20M%C3%BCnchen'],
	])('it finds the value in %s', async (_where, text) => {
		await remember('a', 'Lives in München');
		const request = ai('', { tool_calls: [{ id: 's', name: 'map', args: {} }] });
		const turn = [human('Where?'), request, result('s', text), ai('There')];
		await appendMessages(
			bot.scope('b'),
			turn.map((record) => ({ record })),
		);
		await remove('Lives in München');
		expect(await reachable(['b'])).not.toContain('nchen');
	});

	test('it forgets all that it was asked to, also where the fact has only a part of it', async () => {
		await remember('a', 'Lives in Leeds');
		await bot.say('b', 'Send it to 12 Baker Street', NO_FACTS);
		await forget('Lives at 12 Baker Street, Leeds');
		expect(await reachable(['a', 'b', 'now'])).not.toMatch(VALUE);
	});

	test('a shorter fact that says the same goes too', async () => {
		await bot.teach('a', 'I live in Leeds');
		await remember('b', 'Address is 12 Baker Street, Leeds');
		await remove('Address is 12 Baker Street, Leeds');
		expect(await bot.known()).toEqual([]);
	});

	test('what was never noted is forgotten when the agent words it in its own way', async () => {
		await bot.say('a', 'I have a peanut allergy', { ...NO_FACTS, reply: 'No peanuts, then' });
		expect(await forget('The user is allergic to peanuts')).toMatch(/^Forgotten/);
		expect(await reachable(['a', 'now'])).not.toContain('peanut');
	});

	test('it does not claim that no message has the words when only the bot said them', async () => {
		await bot.say('a', 'Any idea?', { ...NO_FACTS, reply: 'Try tennis' });
		expect(await forget('tennis')).toContain('nothing that the user has stated');
	});

	test('asking again does not store the value once more', async () => {
		await remember('a', 'Is called Nora');
		await remember('a', 'Lives at 12 Baker Street, Leeds', { question: ADDRESS });
		await forget('Lives at 12 Baker Street, Leeds');
		const question = 'I said: forget 12 Baker Street, Leeds';
		expect(await forget('12 Baker Street, Leeds', { question })).toMatch(
			/^Nothing was forgotten now/,
		);
		expect(await reachable(['a', 'now'])).not.toMatch(VALUE);
	});

	test('a value that was given one turn before it was noted is found', async () => {
		await bot.say('a', ADDRESS, NO_FACTS);
		await remember('a', 'Lives at 12 Baker Street, Leeds', { question: 'keep that' });
		await remove('Lives at 12 Baker Street, Leeds');
		expect(await reachable(['a'])).not.toMatch(VALUE);
	});

	test('a topic forgets no question about it, and is answered with the fact that it may mean', async () => {
		await bot.teach('a', 'I live in Lyon');
		await bot.say('a', 'Do you have my address?');
		const answer = await forget('address', {
			question: 'Drop that',
			reply: 'Do you mean your town?',
		});
		expect(answer).toMatch(/^Nothing was forgotten yet.*\n- "Lives in Lyon"$/);
		const left = await reachable(['a', 'now']);
		expect(left).toContain('Do you have my address?');
		expect(left).toContain('Do you mean your town?');
	});

	test('it does not say "Forgotten" for a topic while another fact may be meant', async () => {
		await remember('a', 'Lives in Lyon');
		await remember('a', 'Work address is 5 Elm Road');
		const answer = await forget('address');
		expect(answer).not.toContain('Forgotten');
		expect(answer).toMatch(
			/Removed:\n- "Work address is 5 Elm Road".*Still stored.*"Lives in Lyon"/s,
		);
	});

	test("the agent's note and a learned fact that say the same both go, and the owner's is reported", async () => {
		await bot.teach('a', 'I live in Lyon');
		await remember('b', 'Their home town is Lyon');
		await setFact(bot.scope('any'), bot.last.scope.user, 'Billing town is Lyon');
		const answer = await forget('Lives in Lyon');
		expect(await bot.known()).toEqual(['Billing town is Lyon']);
		expect(answer).toMatch(/^Only partly done.*home town.*Kept, because the business.*Billing/s);
	});

	test.each(['12 Baker Street, Leeds', 'my address'])(
		'what was said but never noted is forgotten by "%s"',
		async (text) => {
			await bot.say('a', ADDRESS, { ...NO_FACTS, reply: 'Baker Street it is' });
			await bot.say('b', 'Where do I live?', { ...NO_FACTS, reply: 'In Leeds' });
			expect(await forget(text)).toMatch(/^Forgotten.* 3 messages in 2 conversations/s);
			expect(await reachable(['a', 'b', 'now'])).not.toMatch(VALUE);
		},
	);

	test('a common word forgets nothing, and the sentences with it are offered', async () => {
		await bot.say('a', ['I like green tea', 'My aunt sells tea', 'Tea is late today'], NO_FACTS);
		expect(await forget('tea')).toMatch(/^Nothing was forgotten yet.*green tea.*aunt/s);
		expect(await reachable(['a'])).toContain('I like green tea');
	});

	test("other mentions of tea, and a colleague's unrelated note, stay", async () => {
		await remember('a', 'Likes green tea', { question: 'I like green tea' });
		await appendMessages(bot.scope('a'), [
			{ record: recordOf({ role: 'note', text: 'Refund approved' }) },
		]);
		await bot.say('a', 'Do you sell black tea?', {
			...NO_FACTS,
			reply: 'Yes, and your green tea too',
		});
		const output = await remove('Likes green tea');
		expect(output).toMatchObject({
			found: true,
			deletedFacts: ['Likes green tea'],
			forgottenMessages: 5,
		});
		const left = await reachable(['a']);
		expect(left).not.toContain('green');
		expect(left).toContain('black tea');
		expect(left).toContain('Refund approved');
	});

	test('a spoken wish reaches the repeats too, and a correction hides nothing', async () => {
		await bot.teach('a', 'I live in Lyon');
		await bot.say('b', 'Weather?', { reply: 'Rain in Lyon' });
		await bot.teach('a', 'I moved to Paris');
		expect(await reachable(['a', 'b'])).toContain('Rain in Lyon');
		await bot.say('b', 'And now?', { reply: 'Sun in Paris' });
		await bot.teach('c', 'Forget my address');
		expect(await reachable(['a', 'b', 'c'])).not.toContain('Paris');
	});

	test('a summary that repeats it loses it, even if the model leaves it in', async () => {
		await remember('a', 'Lives in Lyon');
		await bot.say('b', 'hello', NO_FACTS);
		await setSummary(bot.scope('b'), 'Has a dog. Lives in Lyon.');
		await remove('Lives in Lyon');
		const shown = await bot.shown('b', 'q', {
			...NO_FACTS,
			summarize: async () => 'Has a dog. Is from Lyon.',
		});
		expect(shown).toContain('Has a dog');
		expect(shown).not.toContain('Lyon');
	});

	test('Delete Fact has found what only a message or a summary holds, and not what nothing does', async () => {
		await bot.say('a', ADDRESS, NO_FACTS);
		await bot.say('b', 'hello', NO_FACTS);
		await setSummary(bot.scope('b'), 'Has a dog. Lives in Lyon.');
		expect(await remove('12 Baker Street')).toMatchObject({ found: true, deletedFacts: [] });
		expect(await remove('Lives in Lyon')).toMatchObject({ found: true, forgottenMessages: 0 });
		for (const text of ['12 Baker Street', 'Lives in Oslo'])
			expect(await remove(text), text).toMatchObject({ found: false });
	});

	test("another user's words in a group, and another workflow's customer, stay", async () => {
		await remember('a', 'Lives in Lyon', { workflow: 'shop' });
		await bot.say('group', 'I am from Lyon', { ...NO_FACTS, workflow: 'shop' });
		await bot.say('group', 'Lyon is nice', { ...NO_FACTS, userKey: 'bob' });
		await bot.say('other', 'Ship to Lyon', { ...NO_FACTS, workflow: 'bakery' });
		await forget('Lives in Lyon', { workflow: 'shop' });
		const isForgotten = async (key, text) =>
			(await bot.get(key)).messages.find((each) => each.text === text).forgotten;
		expect(await isForgotten('group', 'I am from Lyon')).toBe(true);
		expect(await isForgotten('group', 'Lyon is nice')).toBeUndefined();
		expect(await isForgotten('other', 'Ship to Lyon')).toBeUndefined();
	});

	test.each([
		['it has written there', 'a', 'Lives in Lyon'],
		['the request is its first turn there', 'now', 'Lives in Lyon'],
		['the request names only a topic', 'now', 'my town'],
	])(
		"under a shared Session Key, another workflow's turn is forgotten when %s",
		async (_when, key, text) => {
			await bot.say(key, 'My town is Lyon', { ...NO_FACTS, workflow: 'bakery' });
			await bot.say('a', 'hello', { ...NO_FACTS, workflow: 'shop' });
			await forget(text, { workflow: 'shop' });
			const view = await bot.shown(key, 'q', { ...NO_FACTS, workflow: 'shop' });
			expect(view).not.toContain('Lyon');
		},
	);

	test("the summary and the colleagues of another workflow's customer are left alone", async () => {
		const bakery = { ...NO_FACTS, workflow: 'bakery' };
		await remember('a', 'Lives in Lyon', { workflow: 'shop' });
		await bot.say('other', 'hello', bakery);
		await appendMessages(bot.scope('other', { userKey: undefined }), [
			{ record: recordOf({ role: 'operator', text: 'Lyon, yes?' }) },
		]);
		await setSummary(bot.scope('other'), 'Ships to Lyon.');
		expect(await forget('Lives in Lyon', { workflow: 'shop' })).not.toContain('summary');
		const view = await bot.shown('other', 'q', { ...bakery, summarize: async () => '-' });
		expect(view).toContain('Ships to Lyon');
		expect(view).toContain('Lyon, yes?');
	});

	test('it writes only to the conversation that matches', async () => {
		for (let chat = 0; chat < 12; chat++)
			await importMessages(bot.scope(`chat ${chat}`), [{ role: 'user', text: 'hello' }]);
		await remember('a', 'Lives in Lyon');
		const spy = watched(bot.backend.chats);
		await remove('Lives in Lyon', { store: spy.store });
		expect(spy.calls.filter(({ call }) => call === 'commit').length).toBeLessThanOrEqual(4);
		expect(spy.calls.length).toBeLessThan(20);
	});
});
