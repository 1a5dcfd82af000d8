/** The folders of core. Each may import those after it, and none before it. */
const LAYERS = [
	'tool',
	'inbox',
	'context',
	'gate',
	'conversation',
	'recall-index',
	'user',
	'lifecycle',
	'messages',
	'stores',
];

const NOT_N8N = {
	group: ['n8n-*', '@n8n/*', '**/nodes/**', '**/credentials/**'],
	message: 'Imports run from nodes to core, and core knows nothing of n8n.',
};

const forbidding = (...patterns) => ({ 'no-restricted-imports': ['error', { patterns }] });

const oneWayImports = LAYERS.slice(1).map((layer, above) => ({
	files: [`core/${layer}/**`],
	rules: forbidding(NOT_N8N, {
		group: LAYERS.slice(0, above + 1).map((higher) => `**/${higher}/**`),
		message: 'Imports run down the list of folders in docs/architecture.md.',
	}),
}));

module.exports = {
	root: true,
	env: { node: true, es2024: true },
	parserOptions: { ecmaVersion: 'latest', sourceType: 'module' },
	extends: ['eslint:recommended'],
	ignorePatterns: ['dist', '!.eslintrc.js'],
	rules: { eqeqeq: 'error', 'prefer-const': 'error', 'no-constant-condition': 'off' },
	overrides: [
		{
			files: ['*.ts'],
			parser: '@typescript-eslint/parser',
			parserOptions: { project: './tsconfig.json', tsconfigRootDir: __dirname },
			extends: ['plugin:@typescript-eslint/recommended-type-checked'],
			rules: {
				'@typescript-eslint/no-non-null-assertion': 'error',
				'@typescript-eslint/no-unused-vars': [
					'error',
					{ argsIgnorePattern: '^_', ignoreRestSiblings: true },
				],
				// The store contract is asynchronous, also where a store is not.
				'@typescript-eslint/require-await': 'off',
			},
		},
		{ files: ['core/**'], rules: forbidding(NOT_N8N) },
		...oneWayImports,
		{
			files: ['core/**', 'nodes/**'],
			excludedFiles: ['core/stores/rights.ts', 'core/stores/postgres/chat/{read,session}.ts'],
			rules: {
				'no-restricted-properties': [
					'error',
					{ property: 'missingRights', message: 'Use the functions of core/stores/rights.ts.' },
				],
			},
		},
		{
			files: ['package.json'],
			parser: '@typescript-eslint/parser',
			parserOptions: { extraFileExtensions: ['.json'] },
			extends: ['plugin:n8n-nodes-base/community'],
			rules: {
				// The publishing workflow fills in the repository that it runs in.
				'n8n-nodes-base/community-package-json-repository-url-still-default': 'off',
			},
		},
		{
			files: ['credentials/**'],
			extends: ['plugin:n8n-nodes-base/credentials'],
			rules: {
				// For n8n's own credentials, whose documentationUrl is a slug.
				'n8n-nodes-base/cred-class-field-documentation-url-miscased': 'off',
			},
		},
		{
			files: ['nodes/**'],
			extends: ['plugin:n8n-nodes-base/nodes'],
		},
	],
};
