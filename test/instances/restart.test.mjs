import { existsSync, mkdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';

import { expect, inject, test } from 'vitest';

import { loadExample } from '../../scripts/lib/examples.mjs';
import { openMemory } from '../../scripts/lib/memory.mjs';
import { pack, PACKAGE } from '../../scripts/lib/n8n-install.mjs';
import { sql } from '../../scripts/lib/servers.mjs';
import { openFile } from '../../scripts/lib/stores.mjs';
import { words } from '../../scripts/lib/turns.mjs';
import { embeddingsModel, ourNode } from '../../scripts/lib/workflows.mjs';
import { bytesIn, closing, unique } from '../support/backends.mjs';
import { testInstall } from '../support/by-hand.mjs';
import { startTelegram } from '../support/channels.mjs';
import { conversations, publishDesk } from '../support/desk.mjs';
import { questions } from '../support/n8n.mjs';
import { NO_EDITOR } from '../support/quick-n8n.mjs';
import { topicVector } from '../support/recall.mjs';

// The packed file is tested on this n8n, because one of its own would take another start.
const n8n = testInstall(async (folder) => (await pack(folder)).tarball, NO_EDITOR);

// This comes first, because the file moves when a process first uses it.
test('the memory file leaves `storage`, so that n8n can rename `binaryData`', async () => {
	const folder = join(n8n.instance.userFolder, '.n8n');
	const bot = await n8n.bot(n8n.memory('windowBufferMemory', { storage: 'file' }));
	const user = unique();
	rmSync(join(folder, 'storage'), { recursive: true, force: true });
	mkdirSync(join(folder, 'binaryData'));
	const former = closing(openFile(join(folder, 'storage', PACKAGE), bot.id));
	await openMemory(former.chats, user).save('My name is Alice', 'Hello');
	await former.close();

	expect(questions(await bot.say(user, 'q'))).toEqual(['My name is Alice', 'q']);
	expect(
		[join(PACKAGE, 'memory.sqlite'), 'storage'].map((name) => existsSync(join(folder, name))),
	).toEqual([true, false]);
});

test(
	'Telegram users, summaries and new nodes with no settings outlast a restart of n8n, and in-process sessions do not',
	{ timeout: 300_000 },
	async () => {
		const telegram = closing(await startTelegram(n8n.api));
		const credentials = { ...n8n.credentials, ...telegram.credential };
		await n8n.api.publish(loadExample('telegram-postgres', credentials));
		await telegram.say(1001, 'My name is Alice');
		await telegram.say(1002, 'My name is Bob');

		const bots = [];
		const user = unique();
		for (const type of ['postgresMemory', 'redisMemory', 'summaryBufferMemory']) {
			bots.push(await n8n.bot(n8n.memory(type, { strategy: 'summary', maxTokenLimit: 300 })));
			for (let n = 0; n < 5; n++) await bots.at(-1).say(user, words('filler', 50));
		}
		const asAdded = await n8n.bot({ ...n8n.memory('windowBufferMemory'), typeVersion: 1.3 });
		await asAdded.say(user, 'before');
		const counter = { operation: 'increment', name: 'visits', key: '={{ $json.user }}' };
		const visits = await n8n.flow(
			ourNode('Count', 'memoryVariables', counter, { typeVersion: 1.1 }),
		);
		await visits.run({ user });
		await n8n.instance.restart();

		expect(questions(await asAdded.say(user, 'after'))).toEqual(['before', 'after']);
		expect(await visits.run({ user })).toMatchObject([{ value: 2 }]);
		expect(await telegram.say(1002, 'What is my name?')).toBe('You said your name is Bob.');
		expect(await telegram.say(1001, 'What is my name?')).toBe('You said your name is Alice.');
		expect(await sql(inject('postgres'), 'TABLE telegram_chat_history')).toHaveLength(8);
		n8n.model.reply = () => ({ text: 'rewritten' });
		const firsts = [];
		for (const bot of bots) firsts.push(questions(await bot.say(user, 'q'))[0]);
		expect(firsts).toEqual([
			expect.stringContaining('SUMMARY'),
			expect.stringContaining('SUMMARY'),
			'q',
		]);
	},
);

test("a long chat that is deleted leaves the memory file's log too", async () => {
	const { run } = await publishDesk(n8n, n8n.memory('windowBufferMemory', { storage: 'file' }), [
		conversations('import', { operation: 'import' }),
		conversations('delete', { operation: 'delete' }),
	]);
	const folder = join(n8n.instance.userFolder, '.n8n', PACKAGE);
	const user = unique();
	const messages = Array(20).fill({ role: 'user', text: 'confidential '.repeat(8000) });
	await run('import', { user, messages });
	expect(bytesIn(folder).includes('confidential')).toBe(true);
	await run('delete', { user });
	// After a fault the file would be closed, and have no log at all.
	expect(statSync(join(folder, 'memory.sqlite-wal')).size).toBeLessThan(100_000);
	expect(bytesIn(folder).includes('confidential')).toBe(false);
});

// It is here because only an n8n of one's own lets its log be read.
test('Import embeds many chats and logs how far it is, and the first question finds them all', async () => {
	n8n.model.embed = (text) => topicVector(text, 16).map((value) => value + 0.001);
	const options = { recall: true, recallByMeaning: true, userKey: '={{ $json.person }}' };
	const { run } = await publishDesk(
		n8n,
		n8n.memory('postgresMemory', { options }),
		[conversations('import', { operation: 'import' })],
		{
			more: [embeddingsModel('Embeddings', n8n.openAi)],
			links: [['Embeddings', 'Memory', 'ai_embedding']],
		},
	);
	const person = unique();
	const chatOf = (texts) => ({
		user: unique(),
		person,
		messages: texts.map((text) => ({ role: 'user', text })),
	});
	const walks = Array.from({ length: 20 }, (_, n) => `The dog had walk${n}`);
	const long = chatOf(Array.from({ length: 600 }, (_, n) => `line${n}`));
	const imported = await run('import', long, ...walks.map((walk) => chatOf([walk])));
	expect(imported[0]).toEqual({
		key: long.user,
		imported: 600,
		embedded: 600,
		existed: false,
		nearMatch: null,
	});
	expect(n8n.instance.output()).toMatch(/Import has embedded 504 of a conversation's 600 passages/);

	await run('Agent', { user: unique(), person, text: 'Do I need a vet?' });
	const [excerpts] = questions(n8n.asked().at(-1));
	expect(excerpts.match(/The dog had walk\d+/g).sort()).toEqual(walks.sort());
	expect(excerpts.match(/other conversations\]/g).length).toBeLessThanOrEqual(2);
});
