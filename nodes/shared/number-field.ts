// The bounds of a number stand once, in its field, so that the editor takes nothing that a run refuses.
import type { INodeProperties } from 'n8n-workflow';

/** A hundred years, which keeps every store's date arithmetic in range. */
export const MAX_SECONDS = 100 * 365 * 86_400;
export const MAX_NUMBER = 10_000_000;

export interface NumberField extends INodeProperties {
	default: number;
	typeOptions: { minValue: number; maxValue: number; numberPrecision: 0 };
}

export function wholeNumbers(minValue: number, maxValue = MAX_NUMBER): NumberField['typeOptions'] {
	return { minValue, maxValue, numberPrecision: 0 };
}
