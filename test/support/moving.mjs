// An n8n process that uses the memory file for the first time after an update, and stores one message.
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';

import { fileChatStore } from '#core/storage/sqlite/store';
import { databaseIn } from '../../dist/nodes/shared/stores/file.js';
import { append } from './entries.mjs';

const { folder, text, onOwnVolume, diesAt = Infinity } = JSON.parse(process.argv[2]);

const refuse = (code) => {
	throw Object.assign(new Error(code), { code });
};
const { renameSync } = fs;
fs.linkSync = () => refuse('EPERM');
fs.renameSync = (from, to) =>
	onOwnVolume && from.includes('storage') ? refuse('EXDEV') : renameSync(from, to);

let changes = 0;
for (const name of ['renameSync', 'rmdirSync', 'writeFileSync', 'fsyncSync', 'rmSync']) {
	const change = fs[name];
	fs[name] = (path, ...rest) => {
		const hasEffect = name !== 'rmSync' || fs.existsSync(path);
		if (hasEffect && ++changes === diesAt) process.kill(process.pid, 'SIGKILL');
		return change(path, ...rest);
	};
}
syncBuiltinESMExports();

const database = databaseIn(folder);
await append(fileChatStore(database, 'workflow').session('key'), [text]);
await database.close();
