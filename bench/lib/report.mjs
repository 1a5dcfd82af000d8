export function figure(number) {
	const digits = number >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 };
	return number.toLocaleString('en-US', digits);
}

export const ms = (number) => `${figure(number)} ms`;
export const times = (ratio) => `${ratio < 10 ? ratio.toFixed(2) : figure(ratio)} ×`;
export const megabytes = (bytes) => `${figure(bytes / 2 ** 20)} MB`;

export function table(head, rows) {
	const rule = head.map((_, column) => (column ? '--:' : '---'));
	return [head, rule, ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}

/** Hands a part's results, by their names in the manual, to run.mjs. */
export function report(results) {
	process.stdout.write(`${JSON.stringify(results)}\n`, () => process.exit());
}
