const { readFile, rm } = require('node:fs/promises');
const { build } = require('esbuild');
const { src, dest } = require('gulp');

exports.clean = () => rm('dist', { recursive: true, force: true });

exports.assets = () =>
	src(['nodes/**/*.svg', 'nodes/**/*.node.json'], { base: '.', encoding: false }).pipe(
		dest('dist'),
	);

async function licenceOf(name) {
	return `/* Includes ${name}.\n${await readFile(`node_modules/${name}/LICENSE`, 'utf8')}*/`;
}

/** The inbox's page, as one script and one style sheet. Two libraries are part of it, so their licences are too. */
exports.page = async () =>
	build({
		entryPoints: { inbox: 'page/main.tsx' },
		outdir: 'dist/page',
		bundle: true,
		minify: true,
		target: 'es2022',
		banner: { js: (await licenceOf('preact')) + (await licenceOf('@noble/ciphers')) },
	});
