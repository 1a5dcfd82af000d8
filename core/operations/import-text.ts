// JSON text can take twenty times its size once it is parsed, so its values are counted first.
import { tryParse } from '../util/json';
import { refusal } from './import-row';

/** A hundred for each of the 20,000 messages that an import may have. */
const MAX_VALUES = 2_000_000;

function hasTooManyValues(json: string): boolean {
	let values = 0;
	let isInString = false;
	for (let index = 0; index < json.length && values <= MAX_VALUES; index++) {
		const char = json[index];
		if (char === '"') isInString = !isInString;
		else if (char === '\\') index++;
		else if (!isInString && (char === ',' || char === '{' || char === '[')) values++;
	}
	return values > MAX_VALUES;
}

/** Takes a value, or its JSON text. Gives undefined for text that is not JSON. */
export function parsedImport(given: unknown): unknown {
	if (typeof given !== 'string') return given;
	if (!hasTooManyValues(given)) return tryParse(given.trim());
	throw refusal(
		'The import is over the limit of 20,000 messages or 2 million JSON values',
		'Import it in parts, oldest first.',
	);
}
