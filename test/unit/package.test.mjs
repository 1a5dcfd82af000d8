import { existsSync, readFileSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';

import { ESLint } from 'eslint';
import { expect, test } from 'vitest';

import { pack } from '../../scripts/lib/n8n-install.mjs';
import { ROOT, run, scratchFolder } from '../../scripts/lib/processes.mjs';

const require = createRequire(import.meta.url);
const manifest = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));

async function load() {
	require('reflect-metadata');
	const loader = new (require('n8n-core').PackageDirectoryLoader)(ROOT);
	await loader.loadAll();
	return loader.types;
}

test("n8n's loader finds the nodes and credentials, with icons and codex", async () => {
	const { nodes, credentials } = await load();
	expect(credentials.map(({ name }) => name)).toEqual([
		'sessionMemoryPostgresApi',
		'sessionMemoryRedisApi',
	]);
	expect(nodes.map(({ name, codex }) => [name, codex.subcategories?.AI])).toEqual([
		['windowBufferMemory', ['Memory']],
		['summaryBufferMemory', ['Memory']],
		['postgresMemory', ['Memory']],
		['redisMemory', ['Memory']],
		['memoryVariables', undefined],
		['memoryConversations', undefined],
		['memoryInbox', undefined],
		['messageGate', undefined],
		['toolMemory', ['Tools']],
	]);
	const icons = [...nodes, ...credentials].flatMap(({ iconUrl }) => [iconUrl.light, iconUrl.dark]);
	expect(icons.filter((url) => !existsSync(url.replace(`icons/${manifest.name}`, ROOT)))).toEqual(
		[],
	);
	expect(new Set(icons).size).toBe(18);
});

test('saved workflows keep their parameters and defaults', async () => {
	const { nodes, credentials } = await load();
	const isIn = (version, { displayOptions: { show, hide } = {} }) =>
		(show?.['@version']?.includes(version) ?? true) && !hide?.['@version']?.includes(version);
	const surface = (properties, version, path = '') =>
		properties
			.filter((property) => isIn(version, property))
			.flatMap(({ name, type, options = [], values, default: fallback }) => {
				if (values || /collection/i.test(type))
					return surface(values ?? options, version, `${path}${name}.`);
				const choices = options.map(({ value }) => value).join('|');
				return type === 'notice'
					? []
					: `${path}${name} = ${JSON.stringify(fallback)} ${choices}`.trim();
			});
	// A later version is listed by what differs from the first.
	const lines = [...nodes, ...credentials].flatMap(({ name, version = 1, properties }) => {
		const [first, ...later] = [version].flat();
		const original = surface(properties, first);
		const changed = (next) => {
			const own = surface(properties, next);
			expect(own).toHaveLength(original.length);
			return own.filter((line) => !original.includes(line));
		};
		return [
			...original.map((line) => `${name}@${first} ${line}`),
			...later.flatMap((next) => changed(next).map((line) => `${name}@${next} ${line}`)),
		];
	});
	await expect(`${lines.join('\n')}\n`).toMatchFileSnapshot('../fixtures/parameters.txt');
});

test("n8n's start loads none of the dependencies", async () => {
	const files = JSON.stringify([...manifest.n8n.nodes, ...manifest.n8n.credentials]);
	const program = `for (const file of ${files}) require('./' + file);
		console.log(JSON.stringify(Object.keys(require.cache)));`;
	const loaded = JSON.parse(await run(process.execPath, ['-e', program], { cwd: ROOT }));
	expect(loaded.length).toBeGreaterThan(7);
	expect(loaded.filter((file) => file.includes('node_modules'))).toEqual([]);
});

test('the package holds the build and the manual, and runs nothing on install', async () => {
	const folder = scratchFolder('pack');
	const { files } = await pack(folder);
	rmSync(folder, { recursive: true });
	const wanted =
		/^(dist\/.*\.(js|css|svg|node\.json)|docs\/[\w-]+\.md|README\.md|CHANGELOG\.md|LICENSE|package\.json)$/;
	expect(files.filter((file) => !wanted.test(file))).toEqual([]);
	expect(files).toEqual(expect.arrayContaining(manifest.n8n.nodes));
	expect(Object.keys(manifest.scripts).filter((name) => name.includes('install'))).toEqual([]);
});

test.each([
	['core/util/errors.ts', 'n8n-workflow'],
	['core/conversation/append.ts', 'n8n-workflow'],
])('the linter refuses %s an import of %s', async (filePath, source) => {
	// The rule needs no types, and loading them takes seconds.
	const overrideConfig = { extends: ['plugin:@typescript-eslint/disable-type-checked'] };
	const [{ messages }] = await new ESLint({ cwd: ROOT, overrideConfig }).lintText(
		`export * from '${source}';\n`,
		{ filePath },
	);
	expect(messages.map(({ ruleId }) => ruleId)).toEqual(['no-restricted-imports']);
});
