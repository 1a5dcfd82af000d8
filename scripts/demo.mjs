import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';

import { ROOT, run } from './lib/processes.mjs';

const { OPENAI_BASE_URL, OPENAI_API_KEY, OPENAI_MODEL } = process.env;
const [GREETING, QUESTION] = ['My name is Alice', 'What did I say my name was?'];
const STAFF = { user: 'staff', password: randomUUID().slice(0, 13) };
const STAND_IN = 'Scripted stand-in';

if (!existsSync(join(ROOT, 'node_modules'))) {
	console.log('Installing the development dependencies');
	await run('npm', ['ci'], { cwd: ROOT });
}
console.log('Building');
await run('npm', ['run', 'build'], { cwd: ROOT });

// These need the dependencies above.
const { chatPath, loadExample } = await import('./lib/examples.mjs');
const { startModel } = await import('./lib/model/server.mjs');
const { OWNER, startN8n } = await import('./lib/n8n.mjs');

function withoutMemory(example) {
	const memory = example.nodes.find(({ type }) => type.endsWith('Memory'));
	const nodes = example.nodes
		.filter((node) => node !== memory)
		.map((node) =>
			node.webhookId ? { ...node, webhookId: randomUUID(), parameters: { public: true } } : node,
		);
	const connections = Object.entries(example.connections).filter(([from]) => from !== memory.name);
	return { name: 'Web chat without memory', nodes, connections: Object.fromEntries(connections) };
}

async function publish(n8n, example) {
	const id = await n8n.api.publish(example);
	async function say(chatInput) {
		const body = { sessionId: 'demo', chatInput };
		const { status, text } = await n8n.api.webhook(chatPath(example), body);
		if (status !== 200) throw new Error((await n8n.api.lastExecution(id)).error.message);
		console.log(`  You:   ${chatInput}\n  Agent: ${JSON.parse(text).output}`);
	}
	return { id, say };
}

/** So that these providers' model nodes work in the editor too, as they are added. */
async function addCredentialsFor({ url }, api) {
	await api.credential('anthropicApi', { apiKey: 'none', url }, `${STAND_IN} for Anthropic`);
	await api.credential('googlePalmApi', { apiKey: 'none', host: url }, `${STAND_IN} for Gemini`);
}

/** A web chat whose first visitor has asked for a person. Gives where to find it and its inbox. */
async function withSomeoneWaiting(n8n, example) {
	example.nodes.find(({ name }) => name === 'Tell the team').disabled = true;
	const { say } = await publish(n8n, example);
	await say('Where is order 4711?');
	await say('Can I talk to a person?');
	const { path } = example.nodes.find(({ type }) => type.endsWith('.memoryInbox')).parameters;
	return { inbox: `${n8n.url}/webhook/${path}`, chat: `${n8n.url}/webhook/${chatPath(example)}` };
}

const standIn = OPENAI_MODEL ? undefined : await startModel();
let n8n;
const stop = async () => {
	standIn?.stop();
	await n8n?.stop();
};

try {
	console.log('Packing, installing the package into n8n, and starting n8n');
	n8n = await startN8n();
	const endpoint = standIn
		? { url: `${standIn.url}/v1`, apiKey: 'none' }
		: { url: OPENAI_BASE_URL ?? 'https://api.openai.com/v1', apiKey: OPENAI_API_KEY ?? 'none' };
	const label = standIn
		? 'a scripted stand-in that answers only from the messages it is sent'
		: OPENAI_MODEL;
	console.log(`\nModel: ${label}`);
	const credentials = {
		...(await n8n.api.credential('openAiApi', endpoint, standIn ? STAND_IN : OPENAI_MODEL)),
		...(await n8n.api.credential('httpBasicAuth', STAFF, 'Staff')),
	};
	const [example, handOff] = ['web-chat-window', 'web-chat-hand-off'].map((name) => {
		const loaded = loadExample(name, credentials);
		const { parameters } = loaded.nodes.find(({ type }) => type.endsWith('OpenAi'));
		parameters.model = { __rl: true, mode: 'id', value: OPENAI_MODEL ?? 'scripted' };
		return loaded;
	});

	if (standIn) await addCredentialsFor(standIn, n8n.api);

	console.log('\nWithout memory');
	const forgetful = await publish(n8n, withoutMemory(example));
	await forgetful.say(GREETING);
	await forgetful.say(QUESTION);

	console.log('\nWith Window Buffer Memory, as it comes');
	const { id, say } = await publish(n8n, example);
	await say(GREETING);
	await say(QUESTION);

	console.log('\nThe same chat, after a restart of n8n (which takes a moment)');
	await n8n.restart();
	await say(QUESTION);

	console.log('\nA visitor who wants a person');
	const { inbox, chat } = await withSomeoneWaiting(n8n, handOff);
	console.log(`\nThat chat is waiting in the inbox at ${inbox}`);
	console.log(`Its user is ${STAFF.user}, and its password ${STAFF.password}`);
	console.log(`To be a visitor yourself, open ${chat}`);

	if (process.argv.includes('--exit')) {
		await stop();
	} else {
		console.log(`\nThe editor is open at ${n8n.url}/workflow/${id}`);
		console.log(
			`Sign in as ${OWNER.email} with the password ${OWNER.password}. Ctrl+C ends it all.`,
		);
		for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, stop);
	}
} catch (error) {
	console.error(`\n${error.message}`);
	process.exitCode = 1;
	await stop();
}
