// What each event does where several features meet, on every store.
import { randomUUID } from 'node:crypto';

import { beforeEach, describe, expect, test } from 'vitest';

import { appendMessages } from '#core/conversation/append';
import { replaceReply } from '#core/conversation/edit';
import { overrideMessages } from '#core/conversation/erase';
import { arrive } from '#core/features/gate/arrive';
import { pause } from '#core/features/hand-off/take-over';
import { deleteConversation } from '#core/operations/erase';
import { exportUser } from '#core/operations/export-user';
import { importMessages } from '#core/operations/import';
import { repairAuthors } from '#core/operations/repair-authors';
import { recordOf } from '#core/operations/transcript';
import { deleteFact, setFact } from '#core/operations/user-facts';
import { encodeEntry } from '#core/messages/codec';
import { ai, fill, human, words } from '../../scripts/lib/turns.mjs';
import { BACKENDS } from '../support/backends.mjs';
import { DAY, usePeople } from '../support/people.mjs';
import { variablesIn } from '../support/variables.mjs';
import { beforeCommits, watched } from '../support/watching.mjs';
import { commit, document } from '../support/entries.mjs';

describe.each(BACKENDS)('%s', (_name, open) => {
	const bot = usePeople(open);
	const { say, teach, shown } = bot;
	const colleague = (key, role, options) =>
		appendMessages(bot.scope(key, options), [{ record: recordOf({ role, text: 'Approved' }) }]);
	const forget = (text) => deleteFact(bot.scope('any'), bot.last.scope.user, text);

	describe('the facts of a conversation that expired between a load and its save', () => {
		const ANONYMOUS = { userKey: undefined };

		beforeEach(async () => {
			const options = { ttlSeconds: 100 };
			await say('key', 'hello', options);
			await bot
				.open('key', options)
				.turn('I am allergic to nuts', 'ok', () => bot.backend.age(101));
			await bot.runtime.idle();
			expect(await bot.known()).toHaveLength(1);
		});

		test('go with a Delete that has no User Key', async () => {
			await deleteConversation(bot.scope('key', ANONYMOUS));
			expect(await bot.known()).toEqual([]);
		});

		test('go with it too where an earlier release left no record of the authors', async () => {
			const scope = bot.scope('key', ANONYMOUS);
			await commit(scope.session, { remove: ['users'] });
			await deleteConversation(scope);
			expect(await bot.known()).toEqual([]);
		});

		test('go when all its messages are overridden', async () => {
			await overrideMessages(bot.scope('key', ANONYMOUS), [ai('Let us start again')]);
			expect(await bot.known()).toEqual([]);
		});
	});

	describe('raw words', () => {
		test.each([
			['expiry', { ttlSeconds: 2 }, () => bot.backend.age(4)],
			['trimming', { maxTurns: 1 }, () => say('old', 'hello', { maxTurns: 1 })],
		])('die with their message by %s, though no model has read them', async (_how, limit, end) => {
			bot.learn = () => Promise.reject(new Error('no quota'));
			await say('old', 'my PIN is 4711x', limit);
			expect(await shown('new', 'hello')).toContain('4711x');
			await end();
			expect((await shown('new', 'my PIN?')) + (await bot.bytes())).not.toContain('4711x');
		});

		test.each([
			[{ ttlSeconds: 2 }, 2],
			[{ maxTurns: 1 }, 2],
			[{ ttlSeconds: 30 * DAY }, 0],
			[{ maxTurns: 50 }, 0],
		])('under %j, two turns take %i readings', async (limit, count) => {
			await say('old', ['I am allergic to nuts', 'bye'], limit);
			expect(bot.readings).toHaveLength(count);
		});

		test('give their facts, even if they expire while the model reads', async () => {
			const { learn } = bot;
			bot.learn = async (request) => (await bot.backend.age(4), learn(request));
			await say('old', 'I am allergic to nuts', { ttlSeconds: 2 });
			expect(await shown('new', 'hello')).toContain('Is allergic to nuts');
		});

		test('that expire later are read when the next chat begins', async () => {
			await say('old', 'I am allergic to nuts', { ttlSeconds: 30 * DAY });
			await shown('new', 'hello');
			expect(await bot.known()).toEqual(['Is allergic to nuts']);
		});
	});

	describe('a forgotten fact', () => {
		test.each([
			['Delete Fact', () => forget('Lives in Lyon')],
			[
				'a wish',
				() =>
					say('other', 'Please forget my address', { reply: 'address gone' }).then(() =>
						teach('other', []),
					),
			],
		])('by %s takes its turn from every model, and stays in the record', async (_how, drop) => {
			await say('old', 'I live in Lyon', { reply: 'Lyon is lovely' });
			await teach('old', 'I like lovely zebras');
			expect(await shown('new', 'Do I live in Lyon?')).toContain('User: I live in Lyon');
			await drop();
			const question = 'Do I live in lovely Lyon? My address?';
			for (const key of ['new', 'old']) {
				const view = await shown(key, question, { turns: 50 });
				expect(/Lyon|address/.test(view)).toBe(false);
				expect(/zebras/.test(view)).toBe(true);
			}
			expect((await bot.get('old')).messages.slice(0, 3)).toMatchObject([
				{ text: 'I live in Lyon', forgotten: true },
				{ text: 'Lyon is lovely', forgotten: true },
				expect.not.objectContaining({ forgotten: true }),
			]);
		});

		test('takes the turns of what it replaced, also after the owner corrected it', async () => {
			await teach('a', 'I live in Paris');
			await teach('b', 'I moved to Lyon');
			const [{ id }] = await bot.facts();
			await setFact(bot.last.scope, bot.last.scope.user, 'Lives in Lyon 7e', id);
			await forget(id);
			expect(await shown('new', 'Paris or Lyon?')).not.toMatch(/Paris|Lyon/);
		});

		test('stays forgotten through Get and Import', async () => {
			await teach('old', 'I live in Lyon');
			await forget('Lives in Lyon');
			await importMessages(bot.scope('copy'), await bot.get('old'));
			expect(await shown('new', 'Lyon?')).not.toContain('Lyon');
		});

		test('is taken out of a summary whose turns are gone, which is withheld until then', async () => {
			let summarize = async ({ input }) => `Said: ${[...new Set(input.match(/Lyon|zebra/g))]}`;
			const options = { summarize: (asked) => summarize(asked), maxTokens: 225, maxTurns: 2 };
			await say(
				'old',
				['I live in Lyon', 'a zebra', ...Array(8).fill(words('hello', 60))],
				options,
			);
			expect(await shown('old', 'q', options)).toEqual(expect.stringContaining('Said: Lyon,zebra'));
			expect(await bot.stored('old')).toEqual(expect.not.arrayContaining(['I live in Lyon']));
			await forget('Lives in Lyon');
			summarize = () => Promise.reject(new Error('no quota'));
			expect(await shown('old', 'q', options)).not.toMatch(/Lyon|zebra/);
			expect(bot.last.warnings.join()).toContain('something forgotten');
			summarize = async ({ input }) => (expect(input).toContain('"Lives in Lyon"'), 'Said: zebra');
			await shown('old', 'q', options);
			expect(await shown('old', 'q', options)).toMatch(/^(?!.*Lyon).*Said: zebra/s);
		});
	});

	test('User Time to Live ends recall across chats, also once the user is back', async () => {
		const options = { userTTL: 100 };
		for (const text of ['a zebra', 'hello', 'hello']) {
			await say('old', text, options);
			await bot.backend.age(90);
		}
		expect(await shown('new', 'zebra?', options)).toContain('User: a zebra');
		await bot.backend.age(20);
		expect(await shown('new', 'zebra?', options)).toBe('');
		await say('old', 'another zebra', options);
		expect((await shown('new', 'zebra?', options)).match(/User: .*zebra/g)).toEqual([
			'User: another zebra',
		]);
	});

	describe('a fact that a second chat extends', () => {
		async function extend(message) {
			await teach('first', 'I am allergic to nuts');
			bot.learn = ({ input }) =>
				JSON.stringify(
					input.includes(`\n"${message}"`)
						? [{ fact: 'Is allergic to nuts and sesame', replaces: 1, quote: message }]
						: [],
				);
			await teach('second', message);
			expect((await bot.facts())[0].sources.map(({ key }) => key)).toEqual(['first', 'second']);
		}

		test.each([
			['Sesame makes me ill too', 'first', 'Sesame makes me ill too', /nuts/],
			['Sesame makes me ill too', 'second', 'I am allergic to nuts', /sesame/i],
			['I am allergic to nuts and sesame', 'first', 'Is allergic to nuts and sesame', /nuts"/],
		])(
			'by "%s" has both origins, and loses what only the %s gave',
			async (message, key, left, gone) => {
				await extend(message);
				await deleteConversation(bot.scope(key, { userKey: undefined }));
				expect(await bot.known()).toEqual([left]);
				expect(await bot.bytes()).not.toMatch(gone);
			},
		);
	});

	describe('an edit', () => {
		test.each([1, 0])(
			'by Override with %i messages keeps the pause and the authors',
			async (count) => {
				await teach('private', 'I am allergic to nuts');
				await say('group', 'hi');
				await say('group', 'my zebra', { userKey: 'bob' });
				await pause(bot.scope('group'), 600);
				const { chatHistory } = bot.open('group', { edit: { kind: 'override', count } }).memory;
				await chatHistory.clear();
				if (count) await chatHistory.addUserMessage('Bob has a zebra');
				await bot.backend.sweep();
				expect(await shown('group', 'nuts?')).not.toContain('nuts');
				expect(await shown('private', 'zebra?')).not.toContain('zebra');
				expect((await bot.burst('group', [['ann', 'hello?']])).exit).toBe('paused');
				await bot.erase('bob');
				expect(await bot.bytes()).not.toContain('zebra');
			},
		);

		test('of the newest reply spares a summary that is being written, and one of its turns does not', async () => {
			const folding = async (edit) => {
				const summarize = async () => (await edit(), 'SUMMARY');
				await shown('key', 'q', { summarize, recall: false, learn: undefined });
				return (await bot.get('key')).summary;
			};
			const replaceFirst = () => replaceReply(bot.scope('key', { execution: 'first' }), 'safe');
			await bot.open('key', { execution: 'first' }).save(words('T0', 90), words('rude', 90));
			await fill(bot.backend.chats, 'key', 10, (n) => [
				human(words(`T${n}`, 90)),
				ai(words('reply', 90)),
			]);
			expect(await folding(replaceFirst)).toBe(null);
			expect(await folding(() => replaceReply(bot.scope('key'), 'safe'))).toBe('SUMMARY');
		});

		test('in 20,000 messages reads in pages, and writes from the first change on', async () => {
			await fill(bot.backend.chats, 'group', 9000);
			await say('group', 'a zebra', { recall: false, learn: undefined });
			await say('group', 'hi', { recall: false, learn: undefined, userKey: 'bob' });
			await fill(bot.backend.chats, 'group', 998);
			const written = [];
			const spy = watched(
				beforeCommits(bot.backend.chats, ({ append = [] }) => written.push(...append)),
			);
			expect(await bot.erase('ann', { store: spy.store })).toMatchObject({ messages: 2 });
			const largest = Math.max(...spy.calls.map(({ entries = 0 }) => entries));
			expect(largest).toBe(1000);
			expect(written.length).toBe(1998);
		});
	});

	describe("a colleague's message", () => {
		test('through a node with no time to live keeps the expiry, as a pause and the gate do', async () => {
			await say('key', 'hi', { ttlSeconds: 100 });
			await colleague('key', 'operator');
			await pause(bot.scope('key'), 60);
			await bot.burst('key', [['ann', 'thanks']]);
			await bot.backend.age(101);
			expect(await bot.stored('key')).toEqual([]);
		});

		test.each(['operator', 'note'])('as %s makes nobody an author', async (role) => {
			await teach('key', 'I am allergic to nuts');
			await colleague('key', role, { userKey: 'staff' });
			expect(await shown('key', 'q')).toEqual(expect.stringContaining('Is allergic to nuts'));
			expect(bot.last.warnings).toEqual([]);
			expect(await bot.erase('staff')).toMatchObject({ messages: 0 });
		});

		test('that once made a chat a group is put right by Repair Authors, and a real group is not', async () => {
			await teach('key', 'I am allergic to nuts');
			const { session, store } = bot.scope('key');
			const record = recordOf({ role: 'operator', text: 'Approved' });
			const users = document(JSON.stringify({ ids: ['ann', 'staff'], shared: true, key: 'key' }));
			await commit(session, {
				append: [encodeEntry(store.layout, record, { user: 'staff' })],
				put: { users },
			});
			expect(await shown('key', 'q')).not.toContain('Is allergic');
			expect(await repairAuthors(bot.scope('key'))).toEqual({ userKeys: ['ann'], shared: false });
			expect(await shown('key', 'q')).toContain('Is allergic');
			await say('key', 'hi', { userKey: 'bob' });
			expect(await repairAuthors(bot.scope('key'))).toMatchObject({ shared: true });
		});
	});

	test.each([
		[0, { ttlSeconds: 100 }, 1],
		[0, {}, 1],
		[60, { ttlSeconds: 100 }, 0],
	])(
		'a pause of %i s in a chat that expires, through %j, warns %i times',
		async (seconds, node, count) => {
			await say('key', 'hi', { ttlSeconds: 100 });
			await pause(bot.scope('key', node), seconds);
			expect(bot.last.warnings).toEqual(
				Array(count).fill(expect.stringContaining('The pause ends with')),
			);
		},
	);

	test("an export has all that is held about a user, and nothing of anyone else's", async () => {
		await teach('own', 'I am allergic to nuts');
		await say('group', 'from Ann');
		await say('group', 'from Bob', { userKey: 'bob' });
		await arrive(bot.scope('group', { userKey: 'bob' }), { text: 'Bob waits', fields: {} });
		await arrive(bot.scope('group'), { text: 'Ann waits', fields: { id: 7 } });
		const set = (scope, key, value) =>
			variablesIn(bot.backend.variables.bag(scope, key, 600)).set([
				{ name: 'n', type: 'string', value, ttlSeconds: 0 },
			]);
		await Promise.all([set('user', 'ann', 'size 42'), set('conversation', 'own', 'cart')]);
		await Promise.all([set('user', 'bob', 'of Bob'), set('conversation', 'group', 'for Bob')]);
		const place = { store: bot.backend.variables, namespaces: [''] };
		const exported = await exportUser(bot.scope('any'), bot.last.scope.user, place);
		exported.conversations.sort((a, b) => a.key.localeCompare(b.key));
		expect(exported).toMatchObject({
			facts: [{ text: 'Is allergic to nuts', sources: [{ key: 'own' }] }],
			unread: expect.arrayContaining([expect.objectContaining({ key: 'group', text: 'from Ann' })]),
			variables: [{ scope: 'user', name: 'n', value: 'size 42' }],
			conversations: [
				{
					key: 'group',
					shared: true,
					messages: [{ text: 'from Ann' }, { text: 'ok' }],
					waiting: [{ text: 'Ann waits', fields: { id: 7 } }],
				},
				{ key: 'own', shared: false, messages: { length: 14 }, variables: [{ value: 'cart' }] },
			],
		});
		expect(JSON.stringify(exported)).not.toMatch(/bob/i);
	});

	test('a document or a directory of no registered kind cannot be stored', async () => {
		const { session, user, store } = bot.scope('key');
		const putting = (name) => ({ id: randomUUID(), put: { [name]: document('{}') } });
		await expect(session.commit(putting('draft'))).rejects.toThrow('"draft" is of no kind');
		await expect(session.commit(putting('facts'))).rejects.toThrow('"facts" is of no kind');
		await expect(user.shelf.commit(putting('pause'))).rejects.toThrow('"pause" is of no kind');
		expect(() => store.directory('drafts ""')).toThrow('"drafts" is of no kind');
	});
});
