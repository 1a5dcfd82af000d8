import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { expect, test } from 'vitest';

import { importFaults, layersIn } from '../../scripts/lib/imports.mjs';
import { ROOT } from '../../scripts/lib/processes.mjs';

const layers = layersIn(readFileSync(join(ROOT, 'docs/architecture.md'), 'utf8'));
const faultsOf = (files) => importFaults(new Map(Object.entries(files)), layers);

test.each([
	['core/storage/a.ts', "import type { B } from '../scope/b';", 'core/scope/b.ts'],
	['core/scope/a.ts', "export { b } from '../features/gate/b';", 'core/features/gate/b.ts'],
	['core/users/a.ts', "await import('../features/b');", 'core/features/b/index.ts'],
	['core/features/facts/a.ts', "import { b } from '../recall/b';", 'core/features/recall/b.ts'],
	['core/agent/a.ts', "import { b } from '../kinds';", 'core/kinds.ts'],
	['nodes/One/a.ts', "import { b } from '../Two/b';", 'nodes/Two/b.ts'],
	['nodes/shared/host/a.ts', "import { b } from '../errors';", 'nodes/shared/errors.ts'],
	['nodes/shared/errors.ts', "import { b } from '../One/b';", 'nodes/One/b.ts'],
	['page/a.tsx', "import { b } from '../core/util/json';", 'core/util/json.ts'],
])('%s may not have: %s', (file, line, target) => {
	expect(faultsOf({ [file]: line, [target]: '' })).toEqual([expect.stringContaining(target)]);
});

test('imports that run down are allowed, and the page may have types', () => {
	const files = {
		'page/a.tsx': "import type { B } from '../nodes/One/b';",
		'nodes/One/b.ts': "import { c } from '../../core/scope/scope';",
		'core/scope/scope.ts': "import { d } from '../storage/paging';",
		'core/storage/paging.ts': '',
	};
	expect(faultsOf(files)).toEqual([]);
});

test('a circle of types is a fault, and so is a folder in no layer', () => {
	const files = {
		'core/features/gate/a.ts': "import type { B } from './b';",
		'core/features/gate/b.ts': "import type { A } from './a';",
		'core/new/c.ts': '',
	};
	expect(faultsOf(files)).toEqual([
		'A circle: core/features/gate/a.ts -> core/features/gate/b.ts -> core/features/gate/a.ts',
		'core/new/c.ts is in no layer',
	]);
});
