const NOT_N8N = { group: ['n8n-*', '@n8n/*'], message: 'The core knows nothing of n8n.' };

const NO_MODULE_STATE = [
	'Program > VariableDeclaration[kind="let"]',
	'Program > VariableDeclaration > * > NewExpression[callee.name=/^(Weak)?(Map|Set)$/][arguments.length=0]',
].map((selector) => ({ selector, message: 'Keep state in the runtime, core/runtime/runtime.ts.' }));

// The layers are checked by scripts/lint-imports.mjs.
module.exports = {
	root: true,
	env: { node: true, es2024: true },
	parserOptions: { ecmaVersion: 'latest', sourceType: 'module' },
	extends: ['eslint:recommended'],
	ignorePatterns: ['dist', '!.eslintrc.js'],
	rules: { eqeqeq: 'error', 'prefer-const': 'error', 'no-constant-condition': 'off' },
	overrides: [
		{
			files: ['*.ts', '*.tsx'],
			parser: '@typescript-eslint/parser',
			parserOptions: {
				project: ['./tsconfig.json', './page/tsconfig.json'],
				tsconfigRootDir: __dirname,
			},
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
		{ files: ['core/**'], rules: { 'no-restricted-imports': ['error', { patterns: [NOT_N8N] }] } },
		{
			files: ['core/**'],
			// The event loop's time slice, and memoised results.
			excludedFiles: [
				'core/util/timing.ts',
				'core/messages/tokens.ts',
				'core/storage/postgres/query.ts',
				'core/text/date-phrases.ts',
			],
			rules: { 'no-restricted-syntax': ['error', ...NO_MODULE_STATE] },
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
