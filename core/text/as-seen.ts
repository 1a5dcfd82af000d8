/** As a reader sees it: without case, width, invisible characters and runs of spaces. */
export function asSeen(text: string): string {
	return text
		.normalize('NFKC')
		.toLowerCase()
		.replace(/\p{Default_Ignorable_Code_Point}/gu, '')
		.replace(/\s+/g, ' ');
}
