import { describe, expect, test } from 'vitest';

import { joinRun } from '../../dist/nodes/shared/host/run.js';
import { readSettings } from '../../dist/nodes/shared/memory/settings.js';
import { memoryContext } from '../support/host.mjs';

const USER = '={{ $json.user }}';

function contextFor(sessionKey, { options = {}, typeVersion = 1, ...rest } = {}) {
	const ctx = memoryContext({
		parameters: { sessionIdType: 'customKey', sessionKey, options },
		...rest,
	});
	ctx.node.typeVersion = typeVersion;
	return ctx;
}

function settingsIn(ctx, item = 0, store = 'inProcess') {
	return joinRun(ctx, () => readSettings(ctx, item, { store, strategy: 'window' })).settings;
}

const addressOf = (key, json, rest) =>
	settingsIn(contextFor(key, { items: [json], ...rest })).address;

function refusalOf(work) {
	try {
		return `accepted ${JSON.stringify(work())}`;
	} catch (error) {
		return `${error.message}. ${error.fix}`;
	}
}

test.each([
	[USER, 0, '0'],
	[USER, 'dev_null', 'dev_null'],
	["={{ $json.user }}_{{ $json.thread ?? '' }}", 7, '7_'],
	['={{ $node["Source"].json.user }}', 'ann', 'ann'],
	['={{ $node.Source.json.user }}', 'ann', 'ann'],
	['={{ $items("Source")[0].json.user }}', 'ann', 'ann'],
	['={{ $json.user }}_{{ $today }}', 'a', expect.stringMatching(/^a_\d{4}-\d\d-\d\dT00:00/)],
	['US$5 {plan}', 'ann', 'US$5 {plan}'],
	['my$jsonish', 'ann', 'my$jsonish'],
])('%s with %j gives a key', (key, user, expected) => {
	expect(addressOf(key, { user }).key).toEqual(expected);
});

test.each([
	[USER, undefined, /gave nothing\. The field is missing/],
	[USER, ' ', /gave empty text\. The value is empty/],
	[USER, {}, /gave an object\. That is no ID/],
	[USER, 2 ** 53, /past 2\^53/],
	[USER, 'tg_undefined', /in place of a value\. A missing value/],
	[USER, '{{ $json.from }}', /never evaluated.*earlier node/],
	['={{ $today }}', 'a', /only a date/],
	["={{ $json.user ?? '' }}_{{ $today }}", null, /no part names a user/],
	["={{ $json.user }}_{{ DateTime.fromISO('x') }}", 'a', /an object/],
	["={{ $json.user ?? '' }}", null, /works only beside one that always identifies/],
	['={{ $json.user }}_{{ $json.thread }}', 'a', /meant to be optional, write/],
	['={{ $json.user. }}', 'a', /Check its brackets/],
	["={{ $('Sorce').item.json.user }}", 'a', /No node has that name/],
	['={{ $node["Sorce"].json.user }}', 'a', /No node has that name/],
	["={{ $('Helper').first().json.user }}", 'a', /does not run before this point/],
	['{{ $json.user }}', 'a', /plain text.*"Fixed" to "Expression"\.$/],
	['$json.user', 'a', /"Fixed" to "Expression", and put the code between/],
	["$('Source').item.json.user", 'a', /plain text/],
	['${user}', 'a', /plain text/],
	['=$json.user', 'a', /field and put the code between/],
	['=$json.user_{{ $today }}', 'a', /plain text/],
])('%s with %j is refused for its own cause', (key, user, cause) => {
	expect(refusalOf(() => addressOf(key, { user }))).toMatch(cause);
});

test.each([
	['namespace', 'Namespace'],
	['keyPrefix', 'Key Prefix'],
	['userKey', 'User Key'],
	['userMessage', 'User Message'],
])('an expression typed into %s as fixed text is refused', (name, label) => {
	const ctx = contextFor('k', { options: { [name]: '{{ $json.user }}' } });
	expect(refusalOf(() => settingsIn(ctx, 0, 'redis'))).toContain(
		`${label} {{ $json.user }} is plain text`,
	);
});

describe("a field's name as fixed text", () => {
	const items = [{ chatInput: 'Hello', body: { topic: 'lockers' }, name: 'Ann' }];
	const settingsWith = (options) => settingsIn(contextFor('k', { items, options }));

	test.each([
		[{ userMessage: 'chatInput' }, /^User Message is the fixed.*\{\{ \$json.chatInput \}\}/],
		[{ userMessage: '=body.text ' }, /^User Message is the fixed.*\{\{ \$json.body.text \}\}/],
		[{ userMessage: 'what they wrote' }, /^User Message is the fixed.*\{\{ \$json.chatInput \}\}/],
		[{ recall: true, recallQuery: 'body.topic' }, /^Recall Query.*\{\{ \$json.body.topic \}\}/],
	])('is refused in %j', (options, said) => {
		expect(refusalOf(() => settingsWith(options))).toMatch(said);
	});

	test('is not taken for the User Name, and fails no reply', () => {
		const { userName, warnings } = settingsWith({ userName: 'name' });
		expect(userName).toBeUndefined();
		expect(warnings).toEqual([expect.stringContaining('{{ $json.name }}')]);
	});

	test('is not seen in a word that names no field', () => {
		expect(settingsWith({ recall: true, recallQuery: 'allergies' }).query).toBe('allergies');
	});

	test.each(['', ' ', '='])('is not seen in the empty User Message %j', (userMessage) => {
		expect(settingsWith({ userMessage }).recording.userMessages.filter(Boolean)).toEqual([]);
	});
});

describe('a typing mistake', () => {
	const settingsWith = (key, options, typeVersion) =>
		settingsIn(contextFor(key, { items: [{ user: 'ann' }], options, typeVersion }), 0, 'redis');

	test.each([
		[`${USER}}}`, {}, /^Session Key .* has a stray "}"/],
		[`${USER}}`, {}, /^Session Key .* has a stray "}"/],
		['json.user }}', {}, /^Session Key .* has a stray "}"/],
		['{{ json.user', {}, /^Session Key .* has a stray "{"/],
		[USER, { userKey: `${USER} }}` }, /^User Key .* has a stray/],
		[USER, { namespace: `${USER}}}` }, /^Namespace .* has a stray/],
		[USER, { keyPrefix: `${USER}}}:` }, /^Key Prefix .* has a stray/],
		[USER, { recall: true, recallQuery: '{{ $json.user }}' }, /^Recall Query .* is plain text/],
	])('in %s %j is a warning in every version', (key, options, said) => {
		for (const version of [1, 1.1, 1.2, 1.3]) {
			const { warnings } = settingsWith(key, options, version);
			expect(warnings, `version ${version}`).toEqual([expect.stringMatching(said)]);
		}
	});

	test.each([1.1, 1.3])(
		'leaves version %s its stored key, and its recall the real question',
		(version) => {
			const options = { recall: true, recallQuery: '{{ $json.user }}' };
			const { address, query } = settingsWith(`${USER}}}`, options, version);
			expect(address.key).toBe('ann}}');
			expect(query).toBeUndefined();
		},
	);

	test.each([
		['userName', 'User Name'],
		['factInstructions', 'Fact Instructions'],
		['summaryPrompt', 'Summary Prompt'],
	])('in %s fails no reply', (name, label) => {
		const { warnings, userName } = settingsWith(USER, { [name]: '{{ $json.user }}' }, 1.2);
		expect(warnings).toEqual([expect.stringContaining(`${label} {{ $json.user }} is plain text`)]);
		expect(userName).toBeUndefined();
	});

	test.each([
		[USER, { keyPrefix: '={chat:{{ $json.user }}}:' }],
		[':-}', {}],
		['={{ ({ a: $json.user }).a }}', {}],
		[USER, { summaryPrompt: 'Answer as {{"summary": "…"}}, and keep $now as it is.' }],
	])('is not seen in %s %j', (key, options) => {
		expect(settingsWith(key, options, 1.2).warnings).toEqual([]);
	});
});

test('a refusal lists the names of ID-like fields, and no value', () => {
	const item = {
		message: { from: { id: 4711, name: 'Ann' }, text: 'hi' },
		contacts: [{ wa_id: '4915' }],
		apiKey: 's3cret',
		'ann@example.com': { id: 1 },
		paid: 1,
	};
	expect(refusalOf(() => addressOf(USER, item))).toMatch(
		/fields: {{ \$json.message.from.id }}, {{ \$json.contacts\[0\].wa_id }}\.$/,
	);
});

describe('the User Key', () => {
	const withUserKey = (userKey, items, rest) =>
		settingsIn(contextFor('k', { items, options: { userKey }, ...rest })).address;

	test.each([
		[USER, 42, '42'],
		[USER, '', undefined],
		[USER, null, undefined],
		[USER, undefined, undefined],
		['', 'ann', undefined],
		['={{ $json.account.id }}', 'ann', undefined],
	])('%s with %j is %j', (userKey, user, expected) => {
		expect(withUserKey(userKey, [{ user }]).user).toBe(expected);
	});

	test.each([
		[USER, 'guest'],
		[USER, ' Anonymous '],
		[USER, 'UNKNOWN_USER'],
		[USER, 'null'],
		[USER, 'N/A'],
		[USER, '-'],
		[USER, 'Гость'],
		['guest', 'ann'],
		['=user_{{ $json.user }}', undefined],
		['=user_{{ $json.user }}', ''],
		['=user_{{ $json.user }}', 'guest'],
		["={{ 'user_' + $json.user }}", undefined],
	])('%s with %j is anonymous, with a warning', (userKey, user) => {
		const address = withUserKey(userKey, [{ user }]);
		expect(address.user).toBeUndefined();
		expect(address.userWarning).toEqual(expect.stringContaining('is anonymous'));
	});

	test.each([
		['={{ $json.customerID }}', expect.stringMatching(/found nothing.*{{ \$json.customerId }}/)],
		['={{ $json.customerID ?? null }}', undefined],
		['={{ $json.blank }}', undefined],
	])('%s warns only of a field that is not there', (userKey, userWarning) => {
		const address = withUserKey(userKey, [{ customerId: 7, blank: '' }]);
		expect(address.user).toBeUndefined();
		expect(address.userWarning).toEqual(userWarning);
	});

	test.each([
		[0, expect.stringContaining('they all share one memory')],
		['guest42', undefined],
		['guest@example.com', undefined],
		['Augusta', undefined],
	])('%j is a user', (user, userWarning) => {
		const address = withUserKey(USER, [{ user }]);
		expect(address.user).toEqual(String(user));
		expect(address.userWarning).toEqual(userWarning);
	});

	test.each([
		['getUser', 'guest'],
		['exportUser', 'guest'],
		['eraseUser', 'guest'],
		['setFact', undefined],
	])('"guest" is for %s %j', (operation, expected) => {
		const caller = {
			type: 'n8n-nodes-session-memory.memoryConversations',
			parameters: { operation },
		};
		expect(withUserKey(USER, [{ user: 'guest' }], { caller }).user).toBe(expected);
	});

	test.each([
		[USER, [{ user: {} }], /an object/],
		["={{ $('Sorce').item.json.user }}", [{}], /No node has that name/],
		["={{ $fromAI('user') }}", [{}], /the model supplied/],
		[USER, [{ user: 'a' }, {}], /"a" for item 1 and "" for item 2/],
	])('%s with %j is refused', (userKey, items, cause) => {
		expect(refusalOf(() => withUserKey(userKey, items))).toMatch(cause);
	});

	test('may come from a node that runs after a gate', () => {
		const caller = { type: 'n8n-nodes-session-memory.messageGate' };
		const { user, userWarning } = withUserKey("={{ $('Helper').first().json.id }}", [{}], {
			caller,
		});
		expect(user).toBeUndefined();
		expect(userWarning).toBeUndefined();
	});

	test('holds for the whole run', () => {
		const ctx = contextFor('k', { options: { userKey: '=u{{ Math.random() }}' } });
		const { user } = settingsIn(ctx).address;
		ctx.executeData = { ...ctx.executeData, metadata: { nodeWasResumed: true } };
		expect(settingsIn(ctx).address.user).toBe(user);
	});
});

describe('a caller that asks item by item', () => {
	const conversations = (parameters) => ({
		type: 'n8n-nodes-session-memory.memoryConversations',
		parameters,
	});

	test.each([
		{ type: 'n8n-nodes-session-memory.messageGate' },
		conversations({ operation: 'get' }),
	])('gets the key of each item: $type', (caller) => {
		const ctx = contextFor(USER, { items: [{ user: 'a' }, { user: 'b' }], caller });
		expect([0, 1].map((item) => settingsIn(ctx, item).address.key)).toEqual(['a', 'b']);
	});

	test.each([
		{ operation: 'list' },
		{ operation: 'eraseUser' },
		{ operation: 'search', within: 'user' },
		{ operation: 'search', within: "={{ 'all' }}" },
	])('needs no Session Key for %j', (parameters) => {
		expect(addressOf(USER, {}, { caller: conversations(parameters) }).key).toBe('');
	});

	test('needs one to search a conversation', () => {
		const caller = conversations({ operation: 'search', within: 'conversation' });
		expect(refusalOf(() => addressOf(USER, {}, { caller }))).toContain('gave nothing');
	});
});

describe('on a host that differs', () => {
	const UNKNOWN = 'This version of n8n does not tell the node';
	const underModel = () =>
		contextFor(USER, { items: [{ user: 'bob' }], toolArguments: { user: 'alice' } });

	test("a tool's run that is not marked as one still cannot take the model's key", () => {
		const ctx = underModel();
		ctx.executeData.metadata = { nodeWasResumed: true };
		expect(refusalOf(() => settingsIn(ctx))).toContain('the model supplied');
	});

	test('a tool whose agent cannot be found is refused', () => {
		const ctx = underModel();
		ctx.executeData.metadata = {};
		ctx.runExecutionData.executionData.nodeExecutionStack = [];
		expect(refusalOf(() => settingsIn(ctx))).toContain(UNKNOWN);
	});

	test.each([
		['getContext', undefined],
		['getContext', () => ({})],
		['executeData', undefined],
		['parentNode', undefined],
		['closeFunctions', undefined],
	])('with %s as %s, nothing is opened', (name, value) => {
		const ctx = Object.assign(contextFor(USER, { items: [{ user: 'bob' }] }), { [name]: value });
		expect(refusalOf(() => settingsIn(ctx))).toContain(UNKNOWN);
	});
});

test.each([
	[1, 'off'],
	[1.1, 'gaps'],
	[1.3, 'gaps'],
])("version %s has timestamps %s, in the workflow's time zone", (typeVersion, mode) => {
	expect(settingsIn(contextFor('k', { typeVersion })).core).toMatchObject({
		timestamps: mode,
		timeZone: 'UTC',
	});
});

test.each([
	['Session Key', '={{ $json.large }}', {}],
	['Session Key', '=tg_{{ $json.large }}', {}],
	['User Key', USER, { userKey: '={{ $json.large }}' }],
	['Namespace', USER, { namespace: '={{ $json.large }}' }],
	['Fact Instructions', USER, { facts: true, factInstructions: '={{ $json.large }}' }],
	['Fact Instructions', USER, { facts: true, factInstructions: '={{ [$json] }}' }],
])('an oversized %s is refused', (label, key, options) => {
	const json = { user: 'ann', large: 'k'.repeat(2 ** 20 + 1) };
	expect(refusalOf(() => addressOf(key, json, { options })).slice(0, 300)).toMatch(
		new RegExp(`^${label} .*over the limit of 1 MB.*Shorten it`),
	);
});
