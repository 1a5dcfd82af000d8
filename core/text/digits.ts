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

/** The runs of five or more digits in a text, such as a postcode or an order number. */
export function longNumbersIn(text: string): string[] {
	return withPlainDigits(text).match(/\d{5,}/g) ?? [];
}

/** Whether a text has these digits in a row, also where it groups them, as in "0171 234-56" or "10,000". */
export function hasDigits(text: string, digits: string): boolean {
	return withPlainDigits(text)
		.replace(/(?<=\d)[\s\p{P}]{1,3}(?=\d)/gu, '')
		.includes(digits);
}
