import { Runtime } from '#core/runtime/runtime';
import { Variables } from '#core/features/variables/variables';

const runtime = new Runtime();

export const variablesIn = (bag, maxTtl) => new Variables(runtime, bag, maxTtl);
