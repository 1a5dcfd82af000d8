const isDigit = (code: number) => /\p{Nd}/u.test(String.fromCharCode(code));

/** The same text, of the same length, with every script's digits as 0 to 9. */
export function withPlainDigits(text: string): string {
	return text.replace(/(?![0-9\u{10000}-\u{10ffff}])\p{Nd}/gu, (digit) => {
		// Unicode keeps each script's digits in a row, from zero up.
		let value = 0;
		while (isDigit(digit.charCodeAt(0) - value - 1)) value++;
		return String(value % 10);
	});
}
