import type { Session } from '../stores/contract';
import { fitTurns } from './fit';
import { type RecallSettings, recallInto } from './recall/settings';
import { showTurn, type ViewPolicy } from './shown-turn';
import type { Strategy, View } from './strategy';
import { readTail } from './tail';

export interface WindowSettings {
	turns: number;
	/** 0 for no limit. */
	maxTokens: number;
	policy: ViewPolicy;
	recall?: RecallSettings;
}

const MAX_FIRST_PAGE = 400;

/** The last N turns. */
export function windowStrategy(session: Session, settings: WindowSettings): Strategy {
	const { turns: length, maxTokens, policy, recall } = settings;
	const recallTokens = recall ? Math.min(recall.tokens, (maxTokens || Infinity) / 2) : 0;
	const budget = maxTokens && maxTokens - Math.floor(recallTokens);

	return {
		async view(question) {
			const expectedEntries = Math.min(length * 4, MAX_FIRST_PAGE);
			const tail = await readTail(session, { expectedEntries }, async ({ turns }) => {
				if (turns.length >= length) return length;
				const fit = budget ? await fitTurns(turns, budget, policy) : undefined;
				return fit?.complete === false ? fit.turns.length : undefined;
			});
			const turns = budget
				? (await fitTurns(tail.turns, budget, policy)).turns
				: await Promise.all(tail.turns.map((turn) => showTurn(turn, policy)));
			const view: View = { preamble: [], turns, sessionIsEmpty: tail.sessionIsEmpty };
			if (!recall) return view;
			return await recallInto(view, session, policy, { ...recall, tokens: recallTokens }, question);
		},
	};
}
