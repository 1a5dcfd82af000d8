import type { Session } from '../../stores/contract';
import type { ViewPolicy } from '../shown-turn';
import type { View } from '../strategy';

export interface RecallSettings {
	tokens: number;
	/** Chooses the question, given the agent's input if the agent passed it. */
	question(input: string | undefined): string | undefined;
}

/** Adds recalled turns to a view. The search libraries load only for those who use them. */
export async function recallInto(
	view: View,
	session: Session,
	policy: ViewPolicy,
	settings: RecallSettings,
	input: string | undefined,
): Promise<View> {
	const question = settings.question(input);
	const { recall, forgetIndex } = await import('./recall');
	if (view.sessionIsEmpty) forgetIndex(session);
	if (!question || view.sessionIsEmpty) return { ...view, recalledTurns: 0 };
	const before = view.turns[0]?.position ?? Number.MAX_SAFE_INTEGER;
	const tokens = Math.floor(settings.tokens);
	const { messages, turns } = await recall(session, { question, before, tokens, policy });
	return { ...view, preamble: [...view.preamble, messages], recalledTurns: turns };
}
