export function textOf(content) {
	if (typeof content === 'string') return content;
	return (content ?? []).map((part) => (part.thought ? '' : (part.text ?? ''))).join('');
}

export function event(data, name) {
	return `${name ? `event: ${name}\n` : ''}data: ${JSON.stringify(data)}\n\n`;
}

export function sameItems(first, second) {
	return first.toSorted().join() === second.toSorted().join();
}
