/** Numbers some 32-bit keys, for a scan that meets far more that are not among them. */
export class TermTable {
	readonly shift = 16;
	/** By a key's first bits: 0 when no key starts so. A scan asks this first, as a Map is slow. */
	readonly sieve = new Uint8Array(2 ** (32 - this.shift));
	private readonly numbers = new Map<number, number>();

	/** Gives the key's number. They count up from 0. */
	add(key: number): number {
		const number = this.numberOf(key) ?? this.numbers.size;
		this.numbers.set(key | 0, number);
		this.sieve[key >>> this.shift] = 1;
		return number;
	}

	/** Keys are signed inside, because V8 allocates a number past 2^31. */
	numberOf(key: number): number | undefined {
		return this.numbers.get(key | 0);
	}
}
