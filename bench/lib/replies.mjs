// Bots in one real n8n that differ only in their memory, for timing from webhook to reply.
import assert from 'node:assert/strict';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { BY_USER } from '../../scripts/lib/bot.mjs';
import { ROOT, scratchFolder } from '../../scripts/lib/processes.mjs';
import { openFile } from '../../scripts/lib/stores.mjs';
import { fill } from '../../scripts/lib/turns.mjs';
import { aiNode, ourNode } from '../../scripts/lib/workflows.mjs';
import { startBots } from './bots.mjs';
import { startSessions } from './sessions.mjs';
import { exchange, message } from './text.mjs';

const WINDOW = 5;
const TIMED_NODE = join(ROOT, 'bench', 'lib', 'timed-node.js');

/** A node from a folder in N8N_CUSTOM_EXTENSIONS. */
function customNode(name, type, parameters, rest) {
	return { name, type: `CUSTOM.${type}`, typeVersion: 1, parameters, ...rest };
}

const theirs = (version) => (name, type, parameters, rest) =>
	aiNode(name, type, version, parameters, rest);

export const OURS = {
	inProcess: { node: ourNode, type: 'windowBufferMemory', parameters: { storage: 'memory' } },
	file: { node: ourNode, type: 'windowBufferMemory', parameters: { storage: 'file' } },
	postgres: {
		node: ourNode,
		type: 'postgresMemory',
		store: 'postgres',
		parameters: { tableName: 'chats' },
	},
	redis: {
		node: ourNode,
		type: 'redisMemory',
		store: 'redis',
		parameters: { options: { keyPrefix: '' } },
	},
};

/** One of OURS with a clock around it. */
export function timed(memory) {
	return { ...memory, node: customNode, type: `timed_${memory.type}` };
}

export const N8N_REDIS = { node: theirs(1.6), type: 'memoryRedisChat', store: 'redis' };

export function n8nPostgres(tableName) {
	const parameters = { tableName };
	return { node: theirs(1.4), type: 'memoryPostgresChat', store: 'postgres', parameters };
}

export function doNothing(switches = {}) {
	const credential = switches.usesCredential ? 'redis' : undefined;
	return {
		node: customNode,
		type: 'floor',
		credential,
		parameters: { text: message(), ...switches },
	};
}

/** One folder, because n8n keeps the nodes of only one. */
function writeTimedNodes() {
	const folder = scratchFolder('nodes');
	process.on('exit', () => rmSync(folder, { recursive: true }));
	const timesFile = join(folder, 'times.json');
	const write = (name, source, original) => {
		const [wrapper, from, file] = [TIMED_NODE, source, timesFile].map((path) =>
			JSON.stringify(path),
		);
		const code = `require(${wrapper}).timed(require(${from}).${original}, '${name}', ${file})`;
		writeFileSync(join(folder, `${name}.node.js`), `exports.${name} = ${code};`);
	};
	write('floor', join(ROOT, 'bench', 'lib', 'floor-node.js'), 'Floor');
	for (const type of ['windowBufferMemory', 'postgresMemory', 'redisMemory']) {
		const name = type[0].toUpperCase() + type.slice(1);
		write(`timed_${type}`, join(ROOT, 'dist', 'nodes', name, `${name}.node.js`), name);
	}
	/** Removes the file, so that a turn that wrote none fails and is not given another's times. */
	function takeTimes() {
		const times = JSON.parse(readFileSync(timesFile, 'utf8'));
		rmSync(timesFile);
		return times;
	}
	return { folder, takeTimes };
}

/** Each of `sizes` is the number of messages in a session that every store has. */
export async function startReplies(sizes) {
	const lengths = Object.fromEntries(sizes.map((size) => [`s${size}`, size]));
	const sessions = await startSessions(lengths, { rows: 100_000, unindexedCopy: true });
	const { folder, takeTimes } = writeTimedNodes();
	const bots = await startBots(() => ({ text: message() }), { N8N_CUSTOM_EXTENSIONS: folder });

	async function fillFile({ id }) {
		const file = openFile(join(bots.userFolder, '.n8n', 'n8n-nodes-session-memory'), id);
		for (const [key, length] of Object.entries(lengths))
			await fill(file.chats, key, length / 2, exchange);
		await file.close();
	}

	/** Without a node, the bot has no memory. */
	async function publish({ node, type, store, credential = store, parameters = {} }) {
		const credentials =
			credential && (await bots.api.credential(credential, sessions.configs[credential]));
		const all = { ...BY_USER, contextWindowLength: WINDOW, ...parameters };
		const memory = node ? [[node('Memory', type, all, { credentials }), 'ai_memory']] : [];
		const bot = await bots.publish(memory);
		if (parameters.storage === 'file') await fillFile(bot);
		// Nothing can be put into n8n's process from outside, so that session is filled by talking.
		const isInProcess = parameters.storage === 'memory';
		for (let turn = 0; isInProcess && turn < WINDOW; turn++) await bot.ask('talked', message());

		return {
			executionBytes: async () => Buffer.byteLength((await bot.execution()).text),
			async timeReply(size) {
				const key = isInProcess ? 'talked' : `s${size}`;
				const { took, requests } = await bot.ask(key, message());
				const shown = requests[0].messages.filter(({ role }) => role !== 'system');
				assert.equal(shown.length, node ? WINDOW * 2 + 1 : 1);
				if (store) assert.equal(await sessions.rewind(store, key, parameters.tableName), 2);
				return took;
			},
		};
	}

	return { publish, takeTimes, stop: () => Promise.all([bots.stop(), sessions.stop()]) };
}
