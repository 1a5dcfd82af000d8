import { Runtime } from '../../core/runtime/runtime';

/** What all of the package's nodes in this process remember between executions. */
export const runtime = new Runtime();
