import { cpSync, mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { describe, expect, onTestFinished, test } from 'vitest';

import { fileChatStore } from '#core/storage/sqlite/store';
import { fileVariableStore } from '#core/storage/sqlite/variables';
import { databaseIn } from '../../nodes/shared/stores/file';
import { PACKAGE } from '../../scripts/lib/n8n-install.mjs';
import { ROOT, run, scratchFolder } from '../../scripts/lib/processes.mjs';
import { openFile } from '../../scripts/lib/stores.mjs';
import { closing } from '../support/backends.mjs';
import { append, transcript } from '../support/entries.mjs';
import { variablesIn } from '../support/variables.mjs';

const MOVED = ['binaryData', PACKAGE, join(PACKAGE, 'memory.sqlite')];

function scratch() {
	const folder = scratchFolder('move');
	onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
	return folder;
}

function userFolder() {
	const folder = scratch();
	mkdirSync(join(folder, 'binaryData'));
	return folder;
}

function opened(folder) {
	const stores = closing(openFile(folder));
	stores.database.sweepTimer.stop();
	return { ...stores, session: stores.chats.session('key') };
}

function updatedDatabase(folder) {
	const database = databaseIn(folder);
	onTestFinished(() => database.close());
	return database;
}

/** As a killed process leaves it, with the message only in the write-ahead log. */
async function withFormerFile(parent = 'storage') {
	const folder = userFolder();
	const original = scratch();
	const former = opened(original);
	await append(former.session, ['old']);
	cpSync(original, join(folder, parent, PACKAGE), { recursive: true });
	await former.close();
	return folder;
}

const use = (settings) =>
	run(process.execPath, [join(ROOT, 'test/support/moving.mjs'), JSON.stringify(settings)]);
const filesIn = (folder) => readdirSync(folder, { recursive: true }).sort();

async function storedIn(folder) {
	const database = databaseIn(folder);
	const stored = await transcript(fileChatStore(database, 'workflow').session('key'));
	await database.close();
	return stored;
}

test('a new file needs no hard link, and no `storage`', async () => {
	const folder = userFolder();
	await use({ folder, text: 'new' });
	expect(filesIn(folder)).toEqual(MOVED);
	expect(await storedIn(folder)).toEqual(['new']);
});

describe.each([false, true])('with the former file on a volume of its own: %s', (onOwnVolume) => {
	test('it is moved whole, wherever a process is killed', async () => {
		let diesAt = 0;
		for (let survived = false; !survived;) {
			const folder = await withFormerFile();
			survived = await use({ folder, text: 'new', onOwnVolume, diesAt: ++diesAt }).then(
				() => true,
				() => false,
			);
			expect(await storedIn(folder)).toEqual(survived ? ['old', 'new'] : ['old']);
			expect(filesIn(folder).filter((name) => !name.endsWith('.lock'))).toEqual(MOVED);
			expect(diesAt).toBeLessThan(20);
		}
		expect(diesAt).toBeGreaterThan(2);
	});

	test('processes that start together lose nothing', async () => {
		const folder = await withFormerFile();
		await Promise.all(['a', 'b', 'c'].map((text) => use({ folder, text, onOwnVolume })));
		expect((await storedIn(folder)).sort()).toEqual(['a', 'b', 'c', 'old']);
		expect(filesIn(folder)).toEqual(MOVED);
	});

	test('a process that has it open follows it or is refused, and never writes into the void', async () => {
		const folder = userFolder();
		const { session } = opened(join(folder, 'storage', PACKAGE));
		await append(session, ['old']);
		await use({ folder, text: 'new', onOwnVolume });
		const late = append(session, ['late']);
		if (onOwnVolume) await expect(late).rejects.toThrow('newer version');
		else await late;
		expect(await storedIn(folder)).toEqual(['old', 'new', ...(onOwnVolume ? [] : ['late'])]);
	});
});

test("n8n's own files stay, and a file that was put among them is found", async () => {
	const folder = await withFormerFile('binaryData');
	mkdirSync(join(folder, 'storage'));
	writeFileSync(join(folder, 'storage', 'theirs'), '');
	expect(await storedIn(folder)).toEqual(['old']);
	expect(filesIn(folder)).toEqual([...MOVED, 'storage', join('storage', 'theirs')]);
});

test('a second file is named, and neither is changed', async () => {
	const folder = await withFormerFile();
	await append(opened(join(folder, PACKAGE)).session, ['new']);
	const database = updatedDatabase(folder);
	expect(await transcript(fileChatStore(database, 'workflow').session('key'))).toEqual(['new']);
	expect(database.leftBehind()).toBe(join(folder, 'storage', PACKAGE, 'memory.sqlite'));
	expect(await transcript(opened(join(folder, 'storage', PACKAGE)).session)).toEqual(['old']);
});

test('an erasure finds variables in a file that has not moved yet', async () => {
	const folder = userFolder();
	const former = opened(join(folder, 'storage', PACKAGE));
	await variablesIn(former.variables.bag('user', 'ann', 60)).increment('visits', 1, 0);
	await former.close();
	const variables = fileVariableStore(updatedDatabase(folder), 'workflow');
	expect(await variables.erase([{ scope: 'user', key: 'ann' }])).toBe(1);
});
