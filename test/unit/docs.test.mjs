import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

import { expect, test } from 'vitest';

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
		const slug = (heading) => heading.toLowerCase().replaceAll(' ', '-');
		return (
			anchor &&
			!matches(read(target), /^#+ (.*)/gm)
				.map(slug)
				.includes(anchor)
		);
	});
	expect(broken).toEqual([]);
});

test('the manual has every parameter of the nodes', () => {
	const manual = read('docs/nodes.md') + read('docs/variables.md');
	const names = matches(
		read('test/fixtures/parameters.txt'),
		/^(?!\w+Api@)\S+ (?:options\.)?(\w+)/gm,
	);
	expect(names).toContain('recallTokens');
	expect(names.filter((name) => !manual.includes(`\`${name}\``))).toEqual([]);
});

test('troubleshooting quotes messages that exist', () => {
	const source = [...filesIn('core', '.ts'), ...filesIn('nodes', '.ts')].map(read).join('\n');
	const firstColumn = matches(read('docs/troubleshooting.md'), /^\|([^|]+)\|/gm).join('\n');
	const quotes = matches(firstColumn, /`([^`]+)`/g);
	expect(quotes).toContain('No Summary Model is connected');
	expect(quotes.filter((quote) => !source.includes(quote))).toEqual([]);
});
