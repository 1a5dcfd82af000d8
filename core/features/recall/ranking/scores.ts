/** A number for each row of a corpus. */
export type Scores = Float32Array;

export function addTo(scores: Scores, row: number, amount: number): void {
	scores[row] = (scores[row] ?? 0) + amount;
}

// Plain loops: a typed array's own `map` and `reduce` are many times slower.
export function product(one: Scores, other: Scores): Scores {
	const scores = new Float32Array(one.length);
	for (let row = 0; row < one.length; row++) scores[row] = (one[row] ?? 0) * (other[row] ?? 0);
	return scores;
}

export function highest(scores: Scores): number {
	let most = 0;
	for (let row = 0; row < scores.length; row++) most = Math.max(most, scores[row] ?? 0);
	return most;
}

/** Adds other scores, scaled so that the best of them adds `weight`. */
export function blend(scores: Scores, other: Scores, weight: number): void {
	const scale = weight / (highest(other) || 1);
	for (let row = 0; row < scores.length; row++) addTo(scores, row, (other[row] ?? 0) * scale);
}

/** The rows with the highest scores above 0, best first. The newer wins a tie. */
export function bestRows(scores: Scores, count: number): number[] {
	const order = (one: number, other: number) =>
		(scores[other] ?? 0) - (scores[one] ?? 0) || other - one;
	let rows: number[] = [];
	let floor = 0;
	for (let row = scores.length - 1; row >= 0; row--) {
		if ((scores[row] ?? 0) <= floor || rows.push(row) < count * 4) continue;
		rows = rows.sort(order).slice(0, count);
		floor = scores[rows.at(-1) ?? 0] ?? 0;
	}
	return rows.sort(order).slice(0, count);
}
