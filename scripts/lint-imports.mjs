import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

import { importFaults, layersIn } from './lib/imports.mjs';
import { ROOT } from './lib/processes.mjs';

const read = (path) => readFileSync(join(ROOT, path), 'utf8');

const files = ['core', 'credentials', 'nodes', 'page'].flatMap((folder) =>
	readdirSync(join(ROOT, folder), { recursive: true })
		.filter((name) => /\.tsx?$/.test(name))
		.map((name) => `${folder}/${name.replaceAll('\\', '/')}`),
);
const sources = new Map(files.map((file) => [file, read(file)]));
const faults = importFaults(sources, layersIn(read('docs/architecture.md')));
if (faults.length > 0) {
	console.error(`${faults.join('\n')}\n\nThe layers are in docs/architecture.md.`);
	process.exitCode = 1;
}
