// The ways to read a number in digits, whose separators mean different things in different countries.

export interface Written {
	text: string;
	/** What it is as one number. */
	wholes: string[];
	/** Its pieces, where it may be several numbers, as a phone number or a range is. */
	pieces: Written[];
}

const PIECE = /\d+(?:[.,']\d+)*/g;
const RUN = /\d+(?:(?:[.,']|[ ()/:–-]{1,3})\d+)*/g;
const THOUSANDS = /^(\d{1,3}(?:(?:[.,' ]\d\d)*[.,' ]\d{3})+)(?:[.,](\d\d?))?$/;
const DECIMAL = /^(\d+)[.,:](\d+)$/;
/** So many digits are a phone's or an order's number, however they are grouped. */
const LONG = 7;

const digitsOf = (text: string) => text.replace(/\D/g, '');

export function canonical(whole: string, fraction = ''): string {
	const [start, end] = [digitsOf(whole).replace(/^0+(?=\d)/, ''), fraction.replace(/0+$/, '')];
	return end ? `${start}.${end}` : start;
}

function read(text: string): Written {
	const [thousands, decimal] = [THOUSANDS.exec(text), DECIMAL.exec(text)];
	const amounts = [thousands, decimal].flatMap((found) =>
		found ? canonical(found[1] ?? '', found[2]) : [],
	);
	const isOnePiece = !/[^\d.,']/.test(text);
	const isAmount = isOnePiece && amounts.length > 0;
	const pieces = isAmount || /^\d+$/.test(text) ? [] : text.match(isOnePiece ? /\d+/g : PIECE);
	const mayBeJoined = !isAmount || digitsOf(text).length >= LONG;
	return {
		text,
		wholes: mayBeJoined ? [...amounts, canonical(text)] : amounts,
		pieces: (pieces ?? []).map(read),
	};
}

export function writtenIn(text: string): Written[] {
	return (text.match(RUN) ?? []).map(read);
}

/** All the numbers that it may be or hold. A phone number is also itself without its first groups. */
export function readingsOf({ wholes, pieces }: Written): string[] {
	const endings = pieces
		.slice(-8)
		.map((_, from, last) =>
			digitsOf(
				last
					.slice(from)
					.map(({ text }) => text)
					.join(''),
			),
		)
		.filter((digits) => digits.length >= LONG);
	return [...wholes, ...pieces.flatMap(readingsOf), ...endings.map((digits) => canonical(digits))];
}
