// A number's bounds are declared once, in its field, so that the editor and a run accept the same values.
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
