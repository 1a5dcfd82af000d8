// Two workflows on one store whose customers have the same User Key, and a guest in a user's chat.
import { describe, expect, test } from 'vitest';

import { recordNow } from '#core/features/gate/colleague';
import { importMessages } from '#core/operations/import';
import { linkConversation } from '#core/operations/link';
import { searchConversationsOfUser } from '#core/operations/search';
import { setFact } from '#core/operations/user-facts';
import { plainMessage } from '#core/messages/message';
import { ACTION_NAMES } from '#core/agent/tool/actions';
import { useMemory } from '#core/agent/tool/index';
import { BACKENDS } from '../support/backends.mjs';
import { usePeople } from '../support/people.mjs';
import { undoTurns } from '#core/operations/undo';

const A = { workflow: 'pharmacy', identifiesUsers: true };
const B = { workflow: 'bakery', identifiesUsers: true };
const SECRET = 'My prescription is for sertraline';
const QUESTION = 'What is my prescription?';

describe.each(BACKENDS)('%s', (_name, openBackend) => {
	const bot = usePeople(openBackend);
	const tool = (options, action, text) =>
		useMemory(
			bot.scope('tool', options),
			{ actions: ACTION_NAMES, searchTokens: 300 },
			{ action, text },
		);

	test("another workflow's conversations, facts and notes reach none of this one's models", async () => {
		await bot.teach('a', [SECRET, 'I am allergic to nuts'], A);
		await bot.say('a', 'I live in Lyon', A);
		await tool(A, 'remember', 'Takes lithium');
		const own = await bot.shown('a2', QUESTION, A);
		for (const word of ['sertraline', 'nuts', 'Lyon', 'lithium']) expect(own).toContain(word);
		expect(bot.last.warnings).toEqual([]);

		expect(await bot.shown('b', QUESTION, B)).toBe('');
		expect(bot.last.warnings.join()).toMatch(/Share Users With Other Workflows.*Namespace/);
		expect(await bot.shown('b', QUESTION, { ...B, learn: undefined })).toBe('');
		expect(await tool(B, 'search', 'prescription')).not.toContain('sertraline');
		expect(await tool(B, 'forget', 'anything')).not.toMatch(/nuts|lithium/);

		bot.readings.length = 0;
		const embedded = [];
		const vectorOf = (text) => (embedded.push(text), [text.length, 1, text.charCodeAt(0)]);
		const embedder = {
			describe: async () => 'counting',
			embedQuestion: async (text) => vectorOf(text),
			embedPassages: async (texts) => texts.map(vectorOf),
		};
		await bot.teach('b', 'I am allergic to gluten', { ...B, embedder });
		expect(embedded).toContain('I am allergic to gluten');
		expect(embedded.join()).not.toMatch(/sertraline|nuts|Lyon|lithium/);
		expect(JSON.stringify(bot.readings)).not.toMatch(/sertraline|nuts|Lyon|lithium/);
		expect(await bot.shown('b2', 'hm', B)).toContain('Is allergic to gluten');
		const afterwards = await bot.shown('a3', 'hm', A);
		expect(afterwards).toContain('Is allergic to nuts');
		expect(afterwards).toContain('Lyon');
		expect(afterwards).not.toContain('gluten');
	});

	test('the option shares them with the workflow that has it, and not the other way', async () => {
		const sharing = { ...B, shareUsers: true };
		await bot.teach('a', [SECRET, 'I am allergic to nuts'], A);
		await bot.teach('b', 'I live in Lyon', sharing);
		const shown = await bot.shown('b2', QUESTION, sharing);
		expect(shown).toContain('sertraline');
		expect(shown).toContain('Is allergic to nuts');
		expect(bot.last.warnings).toEqual([]);
		expect(await bot.shown('a2', 'Where do I live?', A)).not.toContain('Lyon');
	});

	test("data without a workflow is shared, also beside another workflow's later turns", async () => {
		await bot.teach('old', ['My bicycle is a Brompton', 'I am allergic to nuts']);
		await bot.say('old', 'My other bicycle is a Gazelle', A);
		const shown = await bot.shown('b', 'Which bicycle do I have?', B);
		expect(shown).toContain('Brompton');
		expect(shown).toContain('Is allergic to nuts');
		expect(shown).not.toContain('Gazelle');
	});

	test("another workflow's many matches do not take the room of this one's", async () => {
		await bot.say('mixed', 'My prescription is for new glasses, with a thin frame', B);
		const many = Array.from({ length: 150 }, (_, n) => ({
			role: 'user',
			text: `prescription ${n}`,
		}));
		await bot.say('mixed', 'hello', A);
		await importMessages(bot.scope('mixed'), many);
		const shown = await bot.shown('b', QUESTION, { ...B, learn: undefined, recallTokens: 100 });
		expect(shown).toContain('glasses');
		expect(shown).not.toMatch(/prescription \d/);
	});

	test('a conversation under the same Session Key is shared', async () => {
		await bot.say('same', SECRET, A);
		expect(await bot.shown('same', QUESTION, B)).toContain('sertraline');
	});

	test("what staff add to a workflow's chat, link to its user or correct stays that workflow's", async () => {
		await bot.say('visitor', 'I live in Lyon', { ...A, userKey: undefined });
		await linkConversation(bot.scope('visitor'), bot.last.scope.user);
		await bot.teach('a', 'I am allergic to nuts', A);
		await recordNow(bot.scope('a'), plainMessage('human', SECRET));
		const nuts = (await bot.facts()).find(({ text }) => text.includes('nuts'));
		await setFact(bot.last.scope, bot.last.scope.user, 'Is allergic to peanuts', nuts.id);
		const question = 'What is my prescription, and where do I live?';
		const own = await bot.shown('a2', question, A);
		for (const word of ['sertraline', 'peanuts', 'Lyon']) expect(own).toContain(word);
		expect(await bot.shown('b', question, B)).toBe('');
	});

	test("the owner searches and erases a user's turns of every workflow", async () => {
		await bot.teach('a', [SECRET, 'I am allergic to nuts'], A);
		await bot.say('b', 'My prescription is for glasses', B);
		const query = { query: 'prescription', limit: 5 };
		expect(await searchConversationsOfUser(bot.scope('any'), query)).toHaveLength(2);
		await bot.erase();
		expect(await bot.bytes()).not.toMatch(/sertraline|glasses|nuts/);
	});

	const GUEST = { ...A, userKey: undefined };

	test("a user's facts are withheld while a guest's turn after theirs is in view", async () => {
		await bot.teach('private', 'I am allergic to nuts', A);
		await bot.say('group', 'Hello all', A);
		await bot.say('group', 'Who are you?', GUEST);
		await bot.say('group', ['one', 'two', 'three', 'four'], A);
		expect(await bot.shown('group', 'What am I allergic to?', A)).not.toContain('nuts');
		expect(bot.last.warnings.join()).toContain('Someone without a User Key');
		await bot.say('group', 'five', A);
		expect(await bot.shown('group', 'What am I allergic to?', A)).toContain('nuts');
	});

	test('a guest counts too after the turns before the sign-in were undone', async () => {
		await bot.teach('private', 'I am allergic to nuts', A);
		await bot.say('chat', ['Hello', 'Anyone?'], GUEST);
		await bot.say('chat', 'I have signed in', A);
		await undoTurns(bot.scope('chat'), 3);
		await bot.say('chat', 'Who are you?', GUEST);
		expect(await bot.shown('chat', 'What am I allergic to?', A)).not.toContain('nuts');
	});

	test('signing in halfway, and keyless messages that no agent answered, withhold nothing', async () => {
		await bot.teach('private', 'I am allergic to nuts', A);
		await bot.say('chat', 'Hello', GUEST);
		await bot.say('chat', 'I have signed in', A);
		await recordNow(bot.scope('chat', GUEST), plainMessage('human', 'From the gate'));
		const history = [
			{ role: 'user', text: 'Imported' },
			{ role: 'assistant', text: 'Yes' },
		];
		await importMessages(bot.scope('chat', { userKey: undefined }), history);
		expect(await bot.shown('chat', 'What am I allergic to?', A)).toContain('nuts');
	});
});
