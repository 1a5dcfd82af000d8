import { beforeEach, describe, expect, test } from 'vitest';

import { openMemory } from '../../scripts/lib/memory.mjs';
import { ai, calls, fill, human, result, turnOf, words } from '../../scripts/lib/turns.mjs';
import { flawIn, textOf, tokensOf } from '../../scripts/lib/validity.mjs';
import { BACKENDS, closing, SERVER_BACKENDS, transcript } from '../support/backends.mjs';

let store, session;

const ask = async (question, options) => {
	const view = await openMemory(session, { turns: 2, recall: true, ...options }).load(question);
	expect(flawIn(view)).toBeUndefined();
	return view.map(textOf).join('\n');
};

async function sayLongAgo(...texts) {
	for (const text of texts) {
		await session.append(turnOf(human(text), ai('noted')), 0);
		await fill(session, 6);
	}
}

function using(open) {
	beforeEach(() => {
		store = closing(open());
		session = store.chats.session('key');
	});
}

describe('in any language', () => {
	using(BACKENDS[0][1]);
	const cases = [
		['I bought two paintings in Lisbon', 'What painting did I buy?'],
		['Mi perra se llama Canela y la vacunaron en marzo', '¿CUANDO fue la vacunación?'],
		['La dirección es Calle Olmo 5', 'cual es mi direccion'],
		['我对花生过敏，请不要放', '我对什么过敏？'],
		['Ich wohne in der Hauptstraße', 'hauptstrasse?'],
		['Я заказал две книги', 'Что с моими книгами?'],
		['誕生日は五月です', '私の誕生日はいつ？'],
		['제 주소는 서울입니다', '주소가 어디죠?'],
		['ผมแพ้กุ้งครับ', 'กุ้ง'],
		['My order is AB-99812', 'Any news on ab99812?'],
		['订单号是77140', 'status of #77140'],
		['Write to jo.ann+shop@example.com', 'is JO.ANN+SHOP@example.com right?'],
	];

	test.each(cases)('%s', async (fact, question) => {
		await sayLongAgo(...cases.map(([other]) => other));
		const view = await ask(question, { recallTokens: 70 });
		expect(view).toContain(fact);
	});
});

describe.each(BACKENDS)('%s', (_name, open) => {
	using(open);

	test('excerpts come first, dated and in order, and repeat nothing in view', async () => {
		await sayLongAgo('zebra one', 'zebra zebra two');
		await session.append(turnOf(human('zebra three'), ai('ok')), 0);
		const before = await transcript(session);
		const view = await ask('zebra');
		expect(view).toMatch(
			/^\[Excerpts from earlier.*\n\n\[\d{4}-\d\d-\d\d\]\nUser: zebra one\n.*zebra two.*Understood\.\nq6\na6\nzebra three\nok$/s,
		);
		expect(view.match(/zebra three/g)).toHaveLength(1);
		expect(await transcript(session)).toEqual(before);
	});

	test('works with a window of 0, and when every turn has the word', async () => {
		await fill(session, 3500, (n) => [human(`parcel ${n}`), ai('noted')]);
		expect(await ask('parcel', { turns: 0 })).toContain('parcel 34');
		expect(await ask('parcel 1234', { turns: 0, recallTokens: 50 })).toContain('parcel 1234');
	});

	test('no match adds nothing, and other sessions are no match', async () => {
		await sayLongAgo('what is the zebra');
		await ask('zebra');
		session = store.chats.session('key2');
		await sayLongAgo('what is the time');
		expect(await ask('what is the zebra?')).toBe('q5\na5\nq6\na6');
	});

	test('finds what a tool said, and the middle of a long message', async () => {
		await session.append(
			turnOf(human('track it'), calls('c'), result('c', '{"parcel":"ZX-4410"}'), ai('done')),
			0,
		);
		await sayLongAgo(`${'filler '.repeat(600)}the gate code is 7391 ${'filler '.repeat(600)}`);
		expect(await ask('ZX-4410')).toContain('Tool result: {"parcel":"ZX-4410"}');
		expect(await ask('gate code?', { recallTokens: 300 })).toContain('7391');
	});

	test('stays within a token limit, and out of the summary', async () => {
		const inputs = [];
		const summarize = async ({ input }) => (inputs.push(input), 'SUMMARY');
		let view;
		for (let n = 0; n < 25; n++) {
			view = await openMemory(session, { recall: true, summarize }).turn(
				words(`zebra ${n}`, 90),
				words('reply', 90),
			);
			expect(tokensOf(view)).toBeLessThanOrEqual(2000);
		}
		expect(view.map(textOf).join()).toMatch(/SUMMARY.*Excerpts/s);
		expect(inputs.join()).not.toContain('Excerpts');
		expect(
			tokensOf(await openMemory(session, { recall: true, maxTokens: 600 }).load('zebra')),
		).toBeLessThanOrEqual(600);
	});

	test('a warm load reads only new messages and hits', async () => {
		await sayLongAgo('zebra');
		await fill(session, 2000);
		await ask('zebra');
		await sayLongAgo('giraffe');
		let read = 0;
		const plain = session;
		const counted =
			(name) =>
			(...args) =>
				plain[name](...args).then((entries) => ((read += entries.length), entries));
		session = { ...plain, before: counted('before'), after: counted('after'), at: counted('at') };
		expect(await ask('zebra or giraffe')).toMatch(/zebra.*giraffe/s);
		expect(read).toBeLessThan(50);
	});

	test.each([
		['deleted by hand', () => store.deleteByHand('key')],
		['trimmed', () => session.trim(2, false)],
		['expired', async () => (await session.append(turnOf(ai('x')), 5), store.age(6))],
	])('what was %s is not recalled', async (_how, remove) => {
		await sayLongAgo('zebra secret');
		expect(await ask('zebra')).toContain('secret');
		await remove();
		await sayLongAgo('zebra public');
		expect(await ask('zebra')).toSatisfy(
			(view) => view.includes('public') && !view.includes('secret'),
		);
	});
});

describe.each(SERVER_BACKENDS)('%s', (_name, open) => {
	using(open);

	test('one deleted message is not recalled, and the others are', async () => {
		await sayLongAgo('zebra first', 'zebra secret', 'zebra last');
		await ask('zebra');
		await store.deleteOneByHand('zebra secret');
		expect((await ask('zebra')).match(/zebra \w+/g)).toEqual(['zebra first', 'zebra last']);
	});
});
