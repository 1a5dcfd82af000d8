// Holds the source to the layers in docs/architecture.md. Imports of types count like any other.
import { dirname, join } from 'node:path/posix';

import ts from 'typescript';

/** The layers from the top, each with its paths. A star stands for any name. */
export function layersIn(architecture) {
	const [list] = /(?:^\d+\. `.*\n(?: +.*\n)*)+/m.exec(architecture.split('## The layers')[1]);
	const headings = [...list.matchAll(/^\d+\. ((?:`[^`]+`(?:, )?)+)/gm)];
	return headings.map(([, paths]) => paths.replaceAll('`', '').split(', '));
}

/** A file's layer, and its folder within that. The longest path wins, and one without a star goes first. */
function placeOf(file, layers) {
	const places = layers.flatMap((paths, layer) =>
		paths.flatMap((path) => {
			const pattern = path.replaceAll('.', '\\.').replace('*', '[^/]+');
			const [start] = new RegExp(`^${pattern}`).exec(file) ?? [];
			const folder = path.endsWith('/') ? start : '';
			return start ? { layer, folder, rank: start.length - (path.includes('*') ? 0.5 : 0) } : [];
		}),
	);
	return places.sort((a, b) => b.rank - a.rank)[0];
}

function importsOf(file, sources) {
	const text = sources.get(file);
	const { statements } = ts.createSourceFile(file, text, ts.ScriptTarget.Latest);
	const typesAt = statements
		.filter((statement) => statement.importClause?.isTypeOnly)
		.map(({ moduleSpecifier }) => moduleSpecifier.end);
	return ts.preProcessFile(text).importedFiles.flatMap(({ fileName, pos }) => {
		const path = join(dirname(file), fileName);
		const target = ['.ts', '.tsx', '/index.ts']
			.map((end) => path + end)
			.find((it) => sources.has(it));
		const isType = typesAt.includes(pos + fileName.length + 2);
		return fileName.startsWith('.') && target ? { target, isType } : [];
	});
}

function circlesIn(imports) {
	const [circles, done] = [[], new Set()];
	const visit = (file, way) => {
		if (way.includes(file)) circles.push([...way.slice(way.indexOf(file)), file]);
		else if (!done.has(file)) {
			for (const { target } of imports.get(file)) visit(target, [...way, file]);
			done.add(file);
		}
	};
	for (const file of imports.keys()) visit(file, []);
	return circles;
}

/** `sources` has each file's text by its path. Gives a sentence for each fault. */
export function importFaults(sources, layers) {
	const imports = new Map([...sources.keys()].map((file) => [file, importsOf(file, sources)]));
	const faults = circlesIn(imports).map((files) => `A circle: ${files.join(' -> ')}`);
	for (const [file, imported] of imports) {
		const from = placeOf(file, layers);
		if (!from) faults.push(`${file} is in no layer`);
		for (const { target, isType } of imported) {
			const to = placeOf(target, layers);
			if (!from || !to || (to.layer === from.layer && to.folder === from.folder)) continue;
			if (to.layer <= from.layer) faults.push(`${file} imports ${target}, which is not below it`);
			else if (from.folder === 'page/' && !isType)
				faults.push(`${file} runs in a browser, and may import only types from ${target}`);
		}
	}
	return faults;
}
