import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { expect, test } from 'vitest';

import { importFaults, layersIn } from '../../scripts/lib/imports.mjs';
import { ROOT } from '../../scripts/lib/processes.mjs';

const layers = layersIn(readFileSync(join(ROOT, 'docs/architecture.md'), 'utf8'));
const faultsOf = (files) => importFaults(new Map(Object.entries(files)), layers);

test.each([
	['core/stores/a.ts', "import type { B } from '../scope';", 'core/scope/scope.ts'],
	['core/scope/scope.ts', "export { b } from './gate/b';", 'core/gate/b.ts'],
	['core/gate/a.ts', "await import('../context/b');", 'core/context/b/index.ts'],
	['core/variables/a.ts', "import { b } from '../gate/b';", 'core/gate/b.ts'],
	['core/storage/paging.ts', "import { b } from './round';", 'core/agent/round.ts'],
	['nodes/One/a.ts', "import { b } from '../Two/b';", 'nodes/Two/b.ts'],
	['nodes/shared/host/a.ts', "import { b } from '../errors';", 'nodes/shared/errors.ts'],
	['nodes/shared/errors.ts', "import { b } from '../One/b';", 'nodes/One/b.ts'],
	['page/a.tsx', "import { b } from '../core/json';", 'core/util/json.ts'],
])('%s may not have: %s', (file, line, target) => {
	expect(faultsOf({ [file]: line, [target]: '' })).toEqual([expect.stringContaining(target)]);
});

test('imports that run down are allowed, and the page may have types', () => {
	const files = {
		'page/a.tsx': "import type { B } from '../nodes/One/b';",
		'nodes/One/b.ts': "import { c } from '../../core/scope';",
		'core/scope/scope.ts': "import { d } from './log';",
		'core/storage/paging.ts': '',
	};
	expect(faultsOf(files)).toEqual([]);
});

test('a circle of types is a fault, and so is a folder in no layer', () => {
	const files = {
		'core/gate/a.ts': "import type { B } from './b';",
		'core/gate/b.ts': "import type { A } from './a';",
		'core/new/c.ts': '',
	};
	expect(faultsOf(files)).toEqual([
		'A circle: core/gate/a.ts -> core/gate/b.ts -> core/gate/a.ts',
		'core/new/c.ts is in no layer',
	]);
});
