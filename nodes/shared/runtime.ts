import { Runtime } from '../../core/runtime/runtime';

/** The caches and background jobs that all of the package's nodes share in this process. */
export const runtime = new Runtime();
