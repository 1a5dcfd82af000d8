// The Memory Tool. A mistake of the model's gets an answer that it can act on, and no error.
import { storable } from '../../messages/codec';
import type { Scope } from '../../scope/scope';
import type { JsonObject } from '../../util/json';
import type { Action } from './actions';
import { forget } from './forget';
import { handOff } from './hand-off';
import { personIn } from './reach';
import { remember } from './remember';
import { search } from './search';
import type { TurnNotes } from './turn-notes';

export interface ToolSettings {
	actions: Action[];
	searchTokens: number;
}

const MAX_TEXT_CHARS = 2000;

function asText(value: unknown): string {
	return typeof value === 'string' || typeof value === 'number' ? String(value) : '';
}

/** Gives the tool's answer to the model. */
export async function useMemory(
	scope: Scope,
	settings: ToolSettings,
	given: JsonObject,
	notes: TurnNotes = {},
): Promise<string> {
	const action = settings.actions.find((allowed) => allowed === given.action);
	if (!action) return `"action" must be one of: ${settings.actions.join(', ')}.`;
	const all = [given.text, given.from, given.to].map(asText);
	if (all.some(({ length }) => length > MAX_TEXT_CHARS))
		return `Nothing was done. Give at most ${MAX_TEXT_CHARS} characters.`;
	const [text = '', from = '', to = ''] = all.map((each) => storable(each.trim()));
	if (action === 'handOff') return await handOff(scope, text, notes);
	const person = await personIn(scope, notes);
	if (action === 'search')
		return await search(scope, person, { text, from, to }, settings.searchTokens);
	if (!person)
		return 'Nothing was changed. Facts are kept only for a known user in a private conversation.';
	if (action === 'forget') return await forget(scope, person, text, notes);
	const core = given.core === true || given.core === 'true' || undefined;
	return await remember(scope, person, { text, core }, notes);
}
