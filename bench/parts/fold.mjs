// How much longer a reply takes in a real n8n when a summary is written beside it.
import { setTimeout as sleep } from 'node:timers/promises';

import { BY_USER } from '../../scripts/lib/bot.mjs';
import { openAiModel, ourNode } from '../../scripts/lib/workflows.mjs';
import { startBots } from '../lib/bots.mjs';
import { median } from '../lib/measure.mjs';
import { ms, report, table } from '../lib/report.mjs';
import { textOfTokens } from '../lib/text.mjs';

const TURNS = 120;
const LATENCY_MS = 800;

const bots = await startBots(({ model }) =>
	sleep(LATENCY_MS, { text: textOfTokens(model === 'summarizer' ? 250 : 116) }),
);
const bot = await bots.publish([
	[ourNode('Memory', 'summaryBufferMemory', BY_USER), 'ai_memory'],
	[openAiModel('Summarizer', bots.openAi, 'summarizer'), 'ai_languageModel', 'Memory'],
]);
const [plain, folding] = [[], []];
for (let turn = 0; turn < TURNS; turn++) {
	const { took, requests } = await bot.ask('user', textOfTokens(56));
	(requests.length > 1 ? folding : plain).push(took);
}
await bots.stop();

const felt = folding.filter((took) => took >= median(plain) * 1.1);
report({
	fold: table(
		['', 'Turns', 'Median reply', 'At least 10% over the median without'],
		[
			['Without a summary call', plain.length, ms(median(plain)), ''],
			['With one', folding.length, ms(median(folding)), felt.length],
		],
	),
});
