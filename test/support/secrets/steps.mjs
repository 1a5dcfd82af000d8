// What can happen in the model-based test. Each step tells the ledger what it has stored or removed.
import { appendMessages } from '#core/conversation/append';
import { replaceReply } from '#core/conversation/edit';
import { undoTurns } from '#core/operations/undo';
import { arrive } from '#core/features/gate/arrive';
import { arriveFromBusiness } from '#core/features/gate/colleague';
import { beginAnswer, endLease } from '#core/features/gate/lease';
import { passReply } from '#core/features/gate/reply';
import { pause, resume } from '#core/features/hand-off/take-over';
import { awaitDeparture } from '#core/features/gate/wait';
import { deleteConversation, eraseUser } from '#core/operations/erase';
import { importMessages } from '#core/operations/import';
import { linkConversation } from '#core/operations/link';
import { mergeUser } from '#core/operations/merge';
import { recordOf } from '#core/operations/transcript';
import { deleteFact, factsOf } from '#core/operations/user-facts';
import { toLangChain } from '#core/messages/langchain';
import { normalize } from '#core/messages/normalize';
import { plainRun } from '#core/agent/run';
import { useMemory } from '#core/agent/tool/index';
import { ai, human, result } from '../../../scripts/lib/turns.mjs';
import { SHORT_TEXTS } from './transcripts.mjs';
import { GROUPS, PEOPLE } from './world.mjs';

const AT_ONCE = { quietMs: 0, maxWaitMs: 0 };

async function turn(world) {
	const { person, chat } = world.pickSpeaker();
	const opened = world.open(chat, person);
	await world.load(opened, chat, person);
	await world.answer(opened, [world.ledger.plant(person, chat)]);
}

/** The bot repeats something that it was given in an answer about something else, often in another chat. */
async function parrot(world) {
	const { person, chat } = world.pickSpeaker();
	const opened = world.open(chat, person);
	const view = await world.load(opened, chat, person);
	const own = world.ledger
		.mentionedIn(view)
		.filter(({ kind, secret }) => kind === 'fct' && secret.owner === person);
	const repeated = world.pick(own)?.secret;
	// In a group it would be the bot that gives the secret away, which no memory can prevent.
	if (!repeated || GROUPS.includes(chat)) return;
	const question = world.ledger.sayShort(person, chat, world.pick(SHORT_TEXTS));
	await opened.save(question.text, `You told me ${world.ledger.echo(repeated)}`);
	await opened.memory.close();
	world.ledger.acknowledge([question]);
}

async function awaitApproval(world) {
	const { person, chat } = world.pickSpeaker();
	const [secret, run] = [world.ledger.plant(person, chat), { ...plainRun(), mayWait: true }];
	const first = world.open(chat, person, { run: { ...run, continues: () => true } });
	const isPrivate = world.isPrivate(chat, person);
	await world.load(first, chat, person);
	await first.memory.close();
	const began = world.ledger.interruptions;
	world.underWay.push({
		async end() {
			const last = world.open(chat, person, { run: { ...run, isResumed: true } });
			await world.load(last, chat, person, isPrivate || undefined);
			await world.answer(last, [secret], began);
		},
	});
}

/** One or two people write in a group, and the burst leaves the gate. Its agent comes later. */
async function burst(world) {
	const chat = world.pick(GROUPS);
	if (world.underWay.some(({ holds }) => holds === chat)) return;
	const secrets = [0, 1].map(() => world.ledger.plant(world.pick(PEOPLE), chat));
	const person = secrets[1].owner;
	const { scope } = world.open(chat, person);
	const isPaused = world.random() < 0.25;
	await (isPaused ? pause(scope, 60) : resume(scope));
	let waiter;
	for (const { owner, text } of secrets)
		waiter = await arrive(world.open(chat, owner).scope, { text, fields: { text } });
	const { ticket } = await awaitDeparture(scope, waiter, AT_ONCE);
	if (isPaused) {
		world.ledger.acknowledge(secrets);
		return await resume(scope);
	}
	const began = world.ledger.interruptions;
	// The execution is put to wait, and may go on days later.
	const isRunning = world.random() >= 0.5;
	world.underWay.push({
		holds: chat,
		isRunning,
		async end() {
			const opened = world.open(chat, person, { bursts: [ticket], execution: ticket.token });
			const fails = world.random() < 0.2;
			// A run that was put to wait stores its messages only if it reaches its agent.
			if (began === world.ledger.interruptions && (isRunning || !fails))
				world.ledger.acknowledge(secrets);
			if (fails) return await endLease(opened.scope, ticket, 'failed');
			await beginAnswer(opened.scope, ticket);
			await world.load(opened, chat, person, world.isPrivate(chat, person, secrets));
			if (world.random() < 0.7) {
				// Messages that were stored before their answer may be trimmed by now. The answer repeats them.
				const trimmed = secrets.filter(({ state }) => state === 'trimmed');
				await world.answer(opened, secrets, began);
				if (ticket.isAnswered) world.ledger.become('stored', trimmed);
			}
			const reply = { texts: secrets.map(({ text }) => text), tickets: [ticket] };
			if (ticket.isAnswered && world.random() < 0.7) await passReply(opened.scope, reply);
			else await endLease(opened.scope, ticket);
		},
	});
	if (!isRunning) await endLease(scope, ticket, 'suspended');
}

/** A customer adds a short word while the bot answers, and that word never reaches an agent. */
async function interjection(world) {
	const { person, chat } = world.pickSpeaker();
	if (world.underWay.some(({ holds }) => holds === chat)) return;
	const question = world.ledger.plant(person, chat);
	const word = world.ledger.sayShort(person, chat, world.pick(SHORT_TEXTS));
	const [first, second] = [question, word].map(
		({ id }) => world.open(chat, person, { execution: `execution ${id}` }).scope,
	);
	await resume(first);
	const asked = await arrive(first, { text: question.text, fields: {} });
	const { ticket } = await awaitDeparture(first, asked, AT_ONCE);
	await beginAnswer(first, ticket);
	const added = await arrive(second, { text: word.text, fields: {} });
	const agent = world.open(chat, person, { bursts: [ticket], execution: first.execution });
	await world.answer(agent, [question]);
	await endLease(second, ticket);
	await world.takeStock();

	const departure = await awaitDeparture(second, added, AT_ONCE);
	const meanwhile = world.pick([
		() => {},
		() => arriveFromBusiness(world.open(chat).scope, { text: `I have ${word.id}` }, 60),
		() => appendMessages(second, [{ record: human(word.text) }]),
	]);
	await meanwhile();
	await endLease(second, departure.ticket, 'failed');
	world.ledger.acknowledge([word]);
}

async function endRun(world, run = world.pick(world.underWay)) {
	world.underWay = world.underWay.filter((other) => other !== run);
	await run?.end();
}

/** The agent searches, notes the message's secret, or forgets one, and then answers. */
async function toolTurn(world) {
	const { person, chat } = world.pickSpeaker();
	const [secret, notes] = [world.ledger.plant(person, chat), {}];
	const opened = world.open(chat, person, { memoryTools: { names: ['memory'], notes } });
	const isPrivate = world.isPrivate(chat, person);
	await world.load(opened, chat, person);
	const known = world.pick(await factsOf(opened.scope, opened.scope.user));
	const args = world.pick([
		{ action: 'search', text: 'code' },
		{ action: 'remember', text: `Has fct${secret.id}x` },
		{ action: 'forget', text: known?.text ?? 'code' },
	]);
	const settings = { actions: ['search', 'remember', 'forget'], searchTokens: 1500 };
	// A call's own arguments are part of its turn, so only a private chat may name a private fact.
	if (args.action === 'forget' && !(notes.isPrivate && known)) args.text = 'nothing';
	const answer = await useMemory(opened.scope, settings, args, notes);
	const mayRead = (it) => it.chat === chat || (isPrivate && it.owner === person);
	world.ledger.checkInput(`${person}'s tool in ${chat}`, answer, mayRead);
	const call = ai('', {
		tool_calls: [{ id: 'c1', name: 'memory', args: { action: args.action } }],
	});
	const turn = [human(secret.text), call, result('c1', answer), ai('Done')];
	await opened.memory.chatHistory.addMessages(turn.map(normalize).map(toLangChain));
	await opened.memory.close();
	world.ledger.acknowledge([secret]);
	if (args.action !== 'forget' || args.text === 'nothing') return;
	world.ledger.forgetFact(args.text);
	world.ledger.forget(secret.text);
}

async function signIn(world) {
	const person = world.pick(PEOPLE);
	const chat = `${person}-${world.pick(['brief', 'long'])}`;
	await world.answer(world.open(chat, undefined), [world.ledger.plant(person, chat)]);
	await world.despiteCut((store) => {
		const { scope } = world.open(chat, person, {}, store);
		return linkConversation(scope, scope.user);
	});
}

/** A person writes under a new key, which is then merged into theirs. */
async function secondKey(world) {
	const person = world.pick(PEOPLE);
	const [key, chat] = [
		`key ${world.ledger.secrets.length}`,
		world.pick([`${person}-long`, ...GROUPS]),
	];
	await world.answer(world.open(chat, key), [world.ledger.plant(person, chat)]);
	await world.idle();
	await world.despiteCut((store) => {
		const [from, into] = [key, person].map((each) => world.open('any', each, {}, store).scope);
		return mergeUser(into, { from: from.user, into: into.user });
	});
	world.oldKeys[person].push(key);
}

async function importChat(world) {
	const { person, chat } = world.pickSpeaker();
	const secret = world.ledger.plant(person, chat);
	const { text } = secret;
	const messages = [
		{ role: 'user', text, userKey: person },
		{ role: 'assistant', text: `Noted: ${text}`, userKey: person },
	];
	await importMessages(world.open(chat).scope, messages);
	world.ledger.acknowledge([secret]);
}

async function colleagueWrites(world) {
	const { scope } = world.open(world.pickSpeaker().chat, 'colleague');
	const record = recordOf({ role: world.pick(['operator', 'note']), text: 'Looking into it' });
	await appendMessages(scope, [{ record }]);
}

/** The owner writes on the phone, often into a chat whose answer is under way. */
async function ownerTakesOver(world) {
	const held = world.pick(world.underWay)?.holds;
	const { scope } = world.open(held ?? world.pickSpeaker().chat);
	await arriveFromBusiness(scope, { text: 'I have it' }, 60);
}

async function timePasses(world) {
	const seconds = world.pick([60, 60, 200, 2 * 86_400]);
	// No execution runs for that long without being put to wait.
	for (const run of world.underWay.filter(({ isRunning }) => isRunning)) {
		await endRun(world, run);
		await world.takeStock();
	}
	await world.backend.age(seconds);
	await world.backend.sweep();
	world.ledger.interruptions++;
	for (const [name, chat] of world.chats) chat.noteTime(seconds, await world.messagesOf(name));
}

async function replace(world) {
	await replaceReply(world.open(world.pickSpeaker().chat).scope, 'A safer reply');
}

async function undo(world, chat = world.pickSpeaker().chat, count = 1) {
	await undoTurns(world.open(chat).scope, count);
	world.chats.get(chat).noteUndo(count, await world.messagesOf(chat));
}

/** Most of a chat is undone, after it has got a summary and before any turn was trimmed. */
async function undoIntoSummary(world) {
	const person = world.pick(PEOPLE);
	const chat = `${person}-whole`;
	const signsInLater = world.random() < 0.5;
	for (let turns = 0; turns < 8; turns++) {
		const opened = world.open(chat, signsInLater ? undefined : person);
		await world.load(opened, chat, person);
		await world.answer(opened, [world.ledger.plant(person, chat)]);
		await world.idle();
	}
	const { scope } = world.open(chat, person);
	if (signsInLater) await linkConversation(scope, scope.user);
	await world.takeStock();
	await undo(world, chat, 7);
}

async function override(world) {
	const { chat } = world.pickSpeaker();
	const { chatHistory } = world.open(chat, undefined, {
		edit: { kind: 'override', count: 1 },
	}).memory;
	await chatHistory.clear();
	await chatHistory.addAIMessage('Let us start again');
	for (const state of ['stored', 'trimmed'])
		world.ledger.become('erased', world.ledger.where({ chat, state }));
	world.chats.get(chat).wasTrimmed = false;
}

async function forget(world) {
	const person = world.pick(PEOPLE);
	const { scope } = world.open('any', person, { userKey: person });
	const fact = world.pick(await factsOf(scope, scope.user));
	if (!fact) return;
	await world.despiteCut((store) => {
		const { scope } = world.open('any', person, { userKey: person }, store);
		return deleteFact(scope, scope.user, fact.id);
	});
	world.ledger.forgetFact(fact.text);
}

async function deleteChat(world) {
	const { chat } = world.pickSpeaker();
	await world.despiteCut((store) =>
		deleteConversation(world.open(chat, undefined, {}, store).scope),
	);
	// Facts outlast an expiry, after which the chat no longer knows whose they are.
	const known = world.ledger.where({ chat }).filter(({ state }) => state !== 'expired');
	world.ledger.become('erased', known);
	world.ledger.interruptions++;
	world.chats.get(chat).wasTrimmed = false;
}

async function erasePerson(world) {
	const owner = world.pick(PEOPLE);
	const userKey = world.pick([owner, ...world.oldKeys[owner]]);
	await world.despiteCut((store) => {
		const { scope } = world.open('any', owner, { userKey }, store);
		return eraseUser(scope, scope.user);
	});
	world.oldKeys[owner] = [];
	world.ledger.become('erased', world.ledger.where({ owner }));
	world.ledger.interruptions++;
}

const WEIGHTS = new Map([
	[turn, 24],
	[parrot, 8],
	[awaitApproval, 4],
	[burst, 4],
	[interjection, 4],
	[endRun, 6],
	[toolTurn, 6],
	[signIn, 1],
	[secondKey, 2],
	[importChat, 1],
	[colleagueWrites, 1],
	[ownerTakesOver, 3],
	[timePasses, 2],
	[replace, 1],
	[undo, 1],
	[undoIntoSummary, 1],
	[override, 1],
	[forget, 3],
	[deleteChat, 1],
	[erasePerson, 1],
]);

export const STEPS = [...WEIGHTS].flatMap(([step, weight]) => Array(weight).fill(step));
