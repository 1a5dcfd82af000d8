import { afterAll, afterEach, vi } from 'vitest';

import { closeAll } from './closing.mjs';

afterEach(() => void vi.useRealTimers());
afterAll(closeAll);
