const SHIFT = 16;

export const UNKNOWN = -1;

/**
 * Numbers a small set of terms from 0. Its look-ups are faster than a Map's, which matters in a scan of
 * all terms.
 */
export class TermTable {
	/** For a key's first 16 bits, the number of the first key that has them, plus 1. 0 stands for none. */
	private readonly byStart = new Uint16Array(2 ** (32 - SHIFT));
	/** Keys are signed inside, because V8 allocates a number past 2^31. */
	private readonly keys: number[] = [];
	private readonly numbers = new Map<number, number>();

	/** Adds the key if it is new, and returns its number. */
	add(key: number): number {
		const known = this.numberOf(key);
		if (known !== UNKNOWN) return known;
		const number = this.keys.push(key | 0) - 1;
		this.numbers.set(key | 0, number);
		this.byStart[key >>> SHIFT] ||= number + 1;
		return number;
	}

	numberOf(key: number): number {
		const number = (this.byStart[key >>> SHIFT] ?? 0) - 1;
		if (number === UNKNOWN || this.keys[number] === (key | 0)) return number;
		return this.numbers.get(key | 0) ?? UNKNOWN;
	}
}
