import { Runtime } from '#core/runtime';
import { Variables } from '#core/variables/variables';

const runtime = new Runtime();

export const variablesIn = (bag, maxTtl) => new Variables(runtime, bag, maxTtl);
