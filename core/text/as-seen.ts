/** Normalises a text for comparison: ignores case, character width, invisible characters and repeated spaces. */
export function asSeen(text: string): string {
	return text
		.normalize('NFKC')
		.toLowerCase()
		.replace(/\p{Default_Ignorable_Code_Point}/gu, '')
		.replace(/\s+/g, ' ');
}
