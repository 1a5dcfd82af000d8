const KINDS = [
	{ said: /my name is (\p{L}+)/iu, fact: 'The user said: my name is', core: true },
	{ said: /I (?:live in|moved to) (\p{L}+)/iu, fact: 'Lives in', forget: /forget my address/i },
	{ said: /I am allergic to (\p{L}+)/iu, fact: 'Is allergic to', core: true },
];

export function isFactsRequest({ messages }) {
	return messages.at(-1).text.startsWith('Known facts:');
}

function operations(input) {
	const said = input.matchAll(/(\d{4}-\d\d-\d\d):\n".*?(my knee operation is tomorrow)/gi);
	return [...said].map(([, day, quote]) => {
		const until = new Date(Date.parse(day) + 86_400_000).toISOString().slice(0, 10);
		return { fact: `Has a knee operation on ${until}`, until, quote };
	});
}

/** Notes a name, a town, an allergy and an operation, as the memory asks a model to. */
export function scriptedFacts(input) {
	const known = [...input.matchAll(/^\d+\. (".*")$/gm)].map(([, text]) => JSON.parse(text));
	const messages = [...input.matchAll(/^".*"$/gm)].map(([text]) => JSON.parse(text));
	return KINDS.flatMap(({ said, fact, core, forget }) => {
		const number = known.findIndex((text) => text.startsWith(fact)) + 1;
		const last = messages.findLast((text) => said.test(text) || forget?.test(text));
		const [quote, value] = said.exec(last) ?? forget?.exec(last) ?? [];
		if (value) return { fact: `${fact} ${value}`, core, quote, replaces: number || undefined };
		const stated = messages.flatMap((text) => said.exec(text)?.[0] ?? []);
		return quote ? [number, ...stated].filter(Boolean).map((it) => ({ forget: it, quote })) : [];
	}).concat(operations(input));
}
