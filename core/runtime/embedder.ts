/** An embeddings model, as the host provides it. */
export interface Embedder {
	/** Differs between models, and holds no secret. */
	describe(): Promise<string>;
	embedQuestion(text: string): Promise<unknown>;
	embedPassages(texts: string[]): Promise<unknown>;
}
