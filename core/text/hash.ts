/** A fast 32-bit hash. Stored indexes contain its values, so it must not change. */
export function hashOf(text: string, seed = 0x811c9dc5): number {
	let value = seed;
	for (let index = 0; index < text.length; index++) {
		value = Math.imul(value ^ text.charCodeAt(index), 0x5bd1e995);
		value ^= value >>> 15;
	}
	return Math.imul(value, 0x85ebca6b) >>> 0;
}
