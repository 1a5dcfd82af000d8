import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';

import { expect, test } from 'vitest';

import { KINDS } from '#core/kinds';
import { WORDS_FOR_NOBODY } from '../../dist/nodes/shared/session-key/user-key.js';
import { ROOT } from '../../scripts/lib/processes.mjs';

const read = (path) => readFileSync(join(ROOT, path), 'utf8');
const filesIn = (folder, ending) =>
	readdirSync(join(ROOT, folder), { recursive: true })
		.filter((name) => name.endsWith(ending))
		.map((name) => join(folder, name));
const matches = (text, pattern) => [...text.matchAll(pattern)].map(([, found]) => found);

test.each(['README.md', ...filesIn('docs', '.md')])('the links of %s lead somewhere', (page) => {
	const broken = matches(read(page), /\]\((?!https:)([^)]+)\)/g).filter((link) => {
		const [file, anchor] = link.split('#');
		const target = file ? join(dirname(page), file) : page;
		if (!existsSync(join(ROOT, target))) return true;
		const slug = (heading) =>
			heading
				.toLowerCase()
				.replace(/[^\w -]/g, '')
				.replaceAll(' ', '-');
		return (
			anchor &&
			!matches(read(target), /^#+ (.*)/gm)
				.map(slug)
				.includes(anchor)
		);
	});
	expect(broken).toEqual([]);
});

const REFERENCE = {
	memoryVariables: 'variables',
	memoryConversations: 'conversations',
	memoryInbox: 'inbox',
	messageGate: 'message-gate',
	toolMemory: 'memory-tool',
};

function fieldsOf(properties) {
	return properties.flatMap((property) =>
		property.type === 'collection' ? fieldsOf(property.options) : property,
	);
}

const NODES = JSON.parse(read('package.json')).n8n.nodes.map((file) => {
	const [Node] = Object.values(createRequire(import.meta.url)(join(ROOT, file)));
	const { name, displayName, properties } = new Node().description;
	const fields = fieldsOf(properties).filter(({ type }) => type !== 'notice');
	return { name, displayName, fields };
});

test.each(NODES)('the reference has every field and operation of $name', ({ name, fields }) => {
	const rows = read(`docs/${REFERENCE[name] ?? 'nodes'}.md`).split('\n');
	const operations = fields.find((field) => field.name === 'operation')?.options ?? [];
	const pairs = [
		...fields.map((field) => [field.displayName, field.name]),
		...operations.map((operation) => [operation.name, operation.value]),
	];
	const isListed = ([label, json]) =>
		rows.some((row) => row.includes(label) && row.includes(`\`${json}\``));
	expect(pairs.length).toBeGreaterThan(1);
	expect(pairs.filter((pair) => !isListed(pair))).toEqual([]);
});

test.each(NODES)('a number of $name with a least value has a greatest', ({ fields }) => {
	const unbounded = fields.filter(({ typeOptions: it }) => it?.minValue >= 0 && !it.maxValue);
	expect(unbounded.map(({ name }) => name)).toEqual([]);
});

/** What the task pages name of n8n's own editor. */
const N8N_LABELS = [
	...['Add first step', 'On chat message', 'Add to workflow', 'Open chat', 'Options'],
	...['AI Agent', 'Source for Prompt', 'OpenAI Chat Model', 'If'],
	...['Make Chat Publicly Available', 'Load Previous Session', 'Add Field', 'Add Option'],
	...['Telegram', 'Telegram Trigger', 'Trigger On', 'Chat ID'],
	...['Additional Fields', 'Append n8n Attribution', 'Parse Mode', 'Chat Memory Manager'],
	...['Allow File Uploads', 'Download Images/Files', 'Automatically Passthrough Binary PDFs'],
];

test.each([
	'getting-started',
	'long-chats',
	'returning-customers',
	'bursts-and-hand-off',
	'inbox',
	'erasing',
	'memory-tool',
	'session-keys',
	'switching',
	'recipes',
])('the labels in %s are those of the editor', (page) => {
	// A label such as "Keep Bots Apart (Namespace)" also goes by the word in its brackets.
	const ours = NODES.flatMap((node) => [node, ...node.fields]).flatMap(({ displayName }) => [
		displayName,
		...matches(displayName, /\((\w+)\)/g),
	]);
	const bold = matches(read(`docs/${page}.md`), /\*\*([^*]+)\*\*/g);
	const labels = bold.filter((text) => /^[A-Z].*\w$/.test(text) && text.split(' ').length <= 4);
	expect(labels).not.toEqual([]);
	expect(labels.filter((label) => ![...ours, ...N8N_LABELS].includes(label))).toEqual([]);
});

test('every page, picture and example is linked', () => {
	const manual = ['README.md', ...filesIn('docs', '.md')].map(read).join('\n');
	const files = [...filesIn('docs', '.md'), ...filesIn('docs', '.png'), ...filesIn('examples', '')];
	expect(files.filter((file) => !manual.includes(file.replace('docs/', '')))).toEqual([]);
});

test('the architecture names files and folders that exist', () => {
	const paths = matches(read('docs/architecture.md'), /\b((?:core|nodes|test|scripts)\/[\w/.-]*)/g);
	expect(paths).toContain('core/index.ts');
	expect(paths.filter((path) => !existsSync(join(ROOT, path)))).toEqual([]);
});

test('the stored formats name every document', () => {
	const names = KINDS.flatMap(({ documents }) => documents.map(({ name }) => name));
	const quoted = matches(read('docs/stored-formats.md'), /`([^`\n]+)`/g);
	const isNamed = (name) =>
		quoted.some(
			(text) => text === name || (text.endsWith('…') && name.startsWith(text.slice(0, -1))),
		);
	expect(names).toContain('summary');
	expect(names.filter((name) => !isNamed(name))).toEqual([]);
});

test('the manual lists the User Keys that name nobody', () => {
	expect(read('docs/session-keys.md').replace(/\s/g, ' ')).toContain(WORDS_FOR_NOBODY.join(', '));
});

test('troubleshooting quotes messages that exist', () => {
	const files = ['core', 'nodes', 'page'].flatMap((folder) => filesIn(folder, '.ts'));
	const source = files.map(read).join('\n');
	const firstColumn = matches(read('docs/troubleshooting.md'), /^\|([^|]+)\|/gm).join('\n');
	const quotes = matches(firstColumn, /`([^`]+)`/g);
	expect(quotes).toContain('No Summary Model is connected');
	expect(quotes.filter((quote) => !source.includes(quote))).toEqual([]);
});
