import { startN8n } from '../../scripts/lib/n8n.mjs';

/**
 * Settings that spare n8n work and leave a node's run as it is, with expressions in an isolate.
 * The install and restart tests go without them.
 */
const QUICK = {
	// Publishing is then done when it answers, and takes a third of the work.
	N8N_USE_WORKFLOW_PUBLICATION_SERVICE: 'false',
	// Each execution gets a new isolate, which is much of its cost.
	N8N_EXPRESSION_ENGINE_COMPILE_CACHE: 'true',
	N8N_EXPRESSION_ENGINE_LAZY_ACQUIRE: 'true',
	NODE_OPTIONS: `${process.env.NODE_OPTIONS ?? ''} --max-semi-space-size=64`,
};

/** n8n otherwise spends seconds of its start on writing the editor's files. */
export const NO_EDITOR = { N8N_DISABLE_UI: 'true' };

export const startQuickN8n = (env) => startN8n({ env: { ...QUICK, ...env } });
