// What the editor offers, as n8n's own helpers work it out from the nodes' descriptions.
import { createRequire } from 'node:module';
import { join } from 'node:path';

import { describe, expect, test } from 'vitest';

import { readSettings } from '../../dist/nodes/shared/memory/settings.js';
import { ROOT } from '../../scripts/lib/processes.mjs';
import { memoryContext } from '../support/host.mjs';

const require = createRequire(import.meta.url);
const { NodeHelpers } = require('n8n-workflow');
const FILES = require('../../package.json').n8n.nodes.map((file) => join(ROOT, file));
const NODES = FILES.map((file) => new (Object.values(require(file))[0])().description);
const MEMORIES = NODES.filter(({ name }) => /Memory$/.test(name) && name !== 'toolMemory');
const named = (name) => NODES.find((node) => node.name === name);

/** The parameters that n8n keeps when it opens a workflow, and the fields that it shows for them. */
function open(description, saved, typeVersion = description.defaultVersion) {
	const { properties } = description;
	const node = { typeVersion };
	const kept = NodeHelpers.getNodeParameters(properties, saved, true, false, node, description);
	const shown = (fields, values) =>
		fields.filter((field) => NodeHelpers.displayParameter(values, field, node, description, kept));
	const { options } = properties.find(({ name }) => name === 'options');
	return { kept, fields: shown(properties, kept), options: shown(options, kept.options) };
}

describe.each(MEMORIES)('$name', (description) => {
	test.each([
		[1, false],
		[1.1, false],
		[description.defaultVersion, true],
	])('in version %s adds its switches as %s', (version, isOn) => {
		const { options } = open(description, { options: { recall: '={{ true }}' } }, version);
		const switches = options.filter(({ type }) => type === 'boolean');
		expect(Object.fromEntries(switches.map((option) => [option.name, option.default]))).toEqual({
			recall: isOn,
			recallByMeaning: isOn,
			facts: isOn,
			shareUsers: false,
		});
	});

	test('keeps the settings of a feature that is switched off', () => {
		const options = {
			recall: false,
			recallByMeaning: true,
			recallTokens: 900,
			facts: false,
			factInstructions: 'Note shoe sizes',
			userTTL: 86_400,
			modelContextTokens: 2048,
		};
		expect(open(description, { options }).kept.options).toEqual(options);
	});

	test('has no feature on that was not added', () => {
		expect(open(description, {}).kept.options).toEqual({});
	});

	const strategies = { windowBufferMemory: ['window'], summaryBufferMemory: ['summary'] }[
		description.name
	] ?? ['window', 'summary'];

	test.each(strategies)('takes no number that a run of a %s refuses', (strategy) => {
		const saved = { strategy, sessionIdType: 'customKey', sessionKey: 'k' };
		const options = { recall: true, facts: true };
		const editor = open(description, { ...saved, options });
		const numbers = [...editor.fields, ...editor.options].filter(({ type }) => type === 'number');
		const verdicts = (field) => {
			const { minValue, maxValue = Number.MAX_SAFE_INTEGER } = field.typeOptions;
			return [minValue, minValue + 1, field.default, maxValue].flatMap((value) => {
				const set = { [field.name]: value };
				const ctx = memoryContext({
					parameters: { ...saved, ...set, options: { ...options, ...set } },
				});
				try {
					readSettings(ctx, 0, { store: 'inProcess', strategy });
					return [];
				} catch ({ message }) {
					return message;
				}
			});
		};
		expect(numbers.length).toBeGreaterThan(6);
		expect(numbers.flatMap(verdicts)).toEqual([]);
	});
});

test.each([
	['windowBufferMemory', {}, undefined, 0],
	['windowBufferMemory', {}, true, 1],
	['windowBufferMemory', {}, '={{ true }}', 1],
	['summaryBufferMemory', {}, undefined, 1],
	['postgresMemory', {}, undefined, 0],
	['postgresMemory', {}, '={{ true }}', 1],
	['redisMemory', { strategy: 'summary' }, undefined, 1],
	['redisMemory', { strategy: 'summary' }, true, 1],
])("%s %j, with facts %s, shows its model's limit %i times", (name, saved, facts, times) => {
	for (const version of named(name).version) {
		const options = { facts, modelContextTokens: 2048 };
		const editor = open(named(name), { ...saved, options }, version);
		expect(editor.options.filter((option) => option.name === 'modelContextTokens').length).toEqual(
			times,
		);
		expect(editor.kept.options.modelContextTokens).toEqual(times ? 2048 : undefined);
	}
});

describe.each([
	['windowBufferMemory', 'storage', 'memory', [1, 1.1, 1.2]],
	['summaryBufferMemory', 'storage', 'memory', [1, 1.1, 1.2]],
	['memoryVariables', 'store', 'inProcess', [1]],
])('the store of %s', (name, field, inProcess, earlierVersions) => {
	test('is File in a new node', () => {
		expect(open(named(name), {}).kept[field]).toBe('file');
	});

	test('can be In Process in a new node', () => {
		expect(open(named(name), { [field]: inProcess }).kept[field]).toBe(inProcess);
	});

	test.each(earlierVersions)('stays In Process in a saved node of version %s', (version) => {
		expect(open(named(name), {}, version).kept[field]).toBe(inProcess);
	});
});

test("every node's Docs link opens this package's page", () => {
	const links = FILES.map((file) => require(`${file}on`).resources.primaryDocumentation[0].url);
	expect(new Set(links)).toEqual(
		new Set(['https://www.npmjs.com/package/n8n-nodes-session-memory']),
	);
});
