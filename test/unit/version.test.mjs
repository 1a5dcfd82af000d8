// A queue worker installs the package again only when its version number differs.
import { readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';

import { expect, test } from 'vitest';

import { KINDS } from '#core/kinds';
import { ROOT } from '../../scripts/lib/processes.mjs';

const read = (path) => JSON.parse(readFileSync(join(ROOT, path), 'utf8'));
const { version, n8n } = read('package.json');
const RELEASES = read('test/fixtures/releases.json');

const present = {
	formats: readdirSync(join(ROOT, 'test/fixtures'))
		.filter((name) => name.startsWith('format-'))
		.sort(),
	kinds: KINDS.map(({ name }) => name).sort(),
	nodes: n8n.nodes.map((file) => basename(file, '.node.js')).sort(),
};

test('the stored format and the nodes of a released version do not change', () => {
	expect(present, `${version} is released: raise the version`).toEqual(
		RELEASES[version] ?? present,
	);
});

test('the version is behind no release, and is that of the lock file', () => {
	const isLater = (other) => other.localeCompare(version, 'en', { numeric: true }) > 0;
	expect(Object.keys(RELEASES).filter(isLater)).toEqual([]);
	expect(read('package-lock.json').version).toBe(version);
});

test.runIf(process.env.GITHUB_REF_TYPE === 'tag')('what is published is recorded', () => {
	expect(RELEASES[version], 'add it to test/fixtures/releases.json').toEqual(present);
});
