const { readFile, rm } = require('node:fs/promises');
const { build } = require('esbuild');
const { src, dest } = require('gulp');

exports.clean = () => rm('dist', { recursive: true, force: true });

exports.assets = () =>
	src(['nodes/**/*.svg', 'nodes/**/*.node.json'], { base: '.', encoding: false }).pipe(
		dest('dist'),
	);

/** The inbox's page, as one script and one style sheet. Preact is part of it, so its licence is too. */
exports.page = async () =>
	build({
		entryPoints: { inbox: 'page/main.tsx' },
		outdir: 'dist/page',
		bundle: true,
		minify: true,
		target: 'es2022',
		banner: {
			js: `/* Includes Preact.\n${await readFile('node_modules/preact/LICENSE', 'utf8')}*/`,
		},
	});
