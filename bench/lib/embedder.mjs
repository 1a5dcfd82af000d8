/** A model behind an OpenAI embeddings endpoint. Each text is sent once in a run. */
export function embedderAt(url, model) {
	const known = new Map();
	async function embedPassages(texts) {
		const input = [...new Set(texts.filter((text) => !known.has(text)))];
		if (input.length > 0) {
			const headers = { 'content-type': 'application/json' };
			const body = JSON.stringify({ model, input, encoding_format: 'base64' });
			const response = await fetch(`${url}/embeddings`, { method: 'POST', headers, body });
			for (const [at, { embedding }] of (await response.json()).data.entries()) {
				// Some servers give numbers whatever is asked for.
				const packed = typeof embedding === 'string' && Buffer.from(embedding, 'base64');
				known.set(input[at], new Float32Array(packed ? new Uint8Array(packed).buffer : embedding));
			}
		}
		return texts.map((text) => known.get(text));
	}
	const embedQuestion = async (text) => (await embedPassages([text]))[0];
	return { describe: async () => model, embedPassages, embedQuestion };
}
