// Evidence recall with a window of 0 and 1,500 tokens: node bench/recall-quality.mjs <file> …
//   --model <name> --url <…/v1>   the cases with a model too, from an OpenAI embeddings endpoint
//   --case <name>                 only these of: words, meaning, imported, first-turn, vectors
//   --n8n                         in a real n8n, on its own clock
//   --dated                       with LoCoMo's own dates
//   --spread                      each of its sessions a conversation of one user, asked from a new one
import { basename } from 'node:path';
import { mock } from 'node:test';
import { parseArgs } from 'node:util';

import { countTokens } from '#core/messages/tokens';
import { embedderAt } from './lib/embedder.mjs';
import { conversationsIn, shareGiven, staleGiven } from './lib/evidence.mjs';
import { sum } from './lib/measure.mjs';
import { inN8n, plainVectorSearch, withoutN8n } from './lib/recallers.mjs';

const [text, flag] = [{ type: 'string' }, { type: 'boolean' }];
const names = { ...text, multiple: true };
const { values: options, positionals: paths } = parseArgs({
	allowPositionals: true,
	options: { model: text, url: text, case: names, n8n: flag, dated: flag, spread: flag },
});
if (paths.length === 0) throw new Error('Give the path of a file of conversations.');
if (options.model && !options.url) throw new Error('Give the --url at which the model is served.');

const embedder = options.model && embedderAt(options.url, options.model);
const withModel = embedder && {
	meaning: withoutN8n({ embedder }),
	imported: withoutN8n({ embedder, atImport: true, turns: 0 }),
	'first-turn': withoutN8n({ embedder, turns: 1 }),
	vectors: plainVectorSearch(embedder),
};
const cases = options.n8n ? { n8n: await inN8n(options) } : { words: withoutN8n(), ...withModel };

const mean = (numbers) => sum(numbers) / numbers.length;
const percent = (shares) => `${(mean(shares) * 100).toFixed(1)}%`;

async function measure({ take }, key, conversation) {
	const { now, questions, dated = options.dated, spread = options.spread } = conversation;
	if (now && !options.n8n) mock.timers.enable({ apis: ['Date'], now });
	const sessions = conversation.sessions.map((messages) =>
		messages.map(({ type, content, at }) => ({ type, content, at: dated ? at : undefined })),
	);
	const ask = await take({ key, userKey: spread ? key : undefined, sessions });
	const results = [];
	for (const each of questions) {
		const texts = await ask(each.question);
		results.push({
			kind: each.kind,
			share: shareGiven(each, texts),
			stale: staleGiven(each, texts),
			tokens: await countTokens(texts.join('\n')),
		});
	}
	mock.timers.reset();
	return results;
}

function describe(results) {
	const all = results.flat();
	const score = (some) => percent(some.map(({ share }) => share));
	// The ranking's constants were chosen on the first, third, … conversation of each file.
	const half = (parity) => score(results.filter((_, at) => at % 2 === parity).flat());
	const tokens = Math.round(mean(all.map((each) => each.tokens)));
	const line = `${score(all)} of ${all.length} questions (tuned on ${half(0)}, held out ${half(1)}), ${tokens} tokens`;
	const stale = all.flatMap((each) => each.stale);
	if (stale.length === 0) return line;
	const kinds = [...new Set(all.map(({ kind }) => kind))].map(
		(kind) => `${kind} ${score(all.filter((each) => each.kind === kind))}`,
	);
	return `${line}; ${kinds.join(', ')}; ${percent(stale)} of ${stale.length} retracted values shown alone`;
}

for (const path of paths) {
	const conversations = conversationsIn(path);
	for (const [name, recaller] of Object.entries(cases)) {
		if (options.case && !options.case.includes(name)) continue;
		const results = [];
		for (const [number, conversation] of conversations.entries())
			results.push(await measure(recaller, `${basename(path)} ${number}`, conversation));
		console.log(`${basename(path)}, ${name}: ${describe(results)}`);
	}
}
for (const { stop } of Object.values(cases)) await stop();
