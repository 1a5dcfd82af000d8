import { type NumberField, wholeNumbers } from '../shared/number-field';

export const SEARCH_TOKENS: NumberField = {
	displayName: 'Max Size of a Search Result',
	name: 'searchTokens',
	type: 'number',
	typeOptions: wholeNumbers(100, 100_000),
	default: 1500,
	hint: 'In tokens. 1500 are about 1100 English words.',
};
