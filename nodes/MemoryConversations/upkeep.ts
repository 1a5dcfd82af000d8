// The operations that keep a store in order: Prune, Export All and Import.
import { importMessages, type ImportOptions } from '../../core/operations/import';
import { prune } from '../../core/operations/prune/prune';
import { exportAll } from '../../core/operations/transfer/export-all';
import { importItem } from '../../core/operations/transfer/import-item';
import { importUserExport } from '../../core/operations/transfer/import-user';
import { isUserExport } from '../../core/operations/transfer/recognise';
import { isoOf } from '../../core/text/time';
import { pacedMap } from '../../core/util/batches';
import type { JsonObject } from '../../core/util/json';
import { MAX_DAYS } from './properties';
import type { Request } from './request';

export async function runPrune(request: Request) {
	const { scope, signal } = request;
	const dryRun = request.value('dryRun', true) !== false;
	if (!scope.namespace && !request.isStorePrivate) {
		scope.observer.warn(
			'The memory node has no Namespace, so Prune reaches every bot that uses this table or key prefix without one.',
		);
	}
	const { cutoff, ...counts } = await prune(
		{ ...scope, variables: request.variablesPlace() },
		{
			olderThanDays: request.number('olderThanDays', 'Older Than (Days)', 1, MAX_DAYS),
			dryRun,
			deleteFacts: request.value('options.deleteFacts') === true,
			deleteSummaries: request.value('options.deleteSummaries') === true,
			signal,
		},
	);
	if (dryRun)
		scope.observer.warn('Nothing was deleted. To delete what is counted here, turn Dry Run off.');
	return { dryRun, namespace: scope.namespace || null, before: isoOf(cutoff), ...counts };
}

export async function runExportAll(request: Request) {
	const { scope, limit, site, signal } = request;
	const cursor = request.text('options.cursor');
	const items = await exportAll(
		{ ...scope, variables: request.variablesPlace() },
		{ limit, cursor, site, signal },
	);
	if (items.at(-1)?.nextCursor) {
		scope.observer.warn(
			'This page is not the end of the export. Give the "nextCursor" of its last item to Export All as Cursor, until there is none.',
		);
	}
	if (items.length === 0 && !cursor) {
		const namespace = scope.namespace
			? `in the namespace "${scope.namespace}"`
			: 'without a namespace';
		scope.observer.warn(
			`Nothing is stored ${namespace}. Check the memory node's store and Namespace.`,
		);
	}
	return items;
}

/** The options of an import, and the output's fields in which they note its progress. */
function watchedImport(request: Request) {
	const progress: {
		embedded?: number;
		learnedFrom?: number;
		factsLearned?: number;
		factsCalls?: number;
	} = {};
	const options: ImportOptions = {
		signal: request.signal,
		onProgress(embedded, total) {
			progress.embedded = embedded;
			request.log(`Import has embedded ${embedded} of a conversation's ${total} passages`);
		},
		factsModel: request.value('options.learnFacts') === true ? request.factsModel() : undefined,
		onLearning({ read, total, learned, calls }) {
			Object.assign(progress, { learnedFrom: read, factsLearned: learned, factsCalls: calls });
			request.log(`Import has read ${read} of a conversation's ${total} turns for facts`);
		},
	};
	return { options, progress };
}

export async function runImport(request: Request) {
	const { options, progress } = watchedImport(request);
	const items = request.exportsToImport();
	if (!items) {
		const imported = await importMessages(request.scope, request.messages(), options);
		return { key: request.scope.key, imported, ...progress };
	}
	const scope = { ...request.scope, variables: request.variablesPlace() };
	const { instance, workflow } = request.site;
	const target = { instance, workflow: request.isStorePrivate ? workflow : undefined };
	scope.observer.warn(
		'An import brings back whatever was erased, forgotten or pruned since its export. Erase that again.',
	);
	return await pacedMap<JsonObject, object>(items, (item) =>
		isUserExport(item) ? importUserExport(scope, item, options) : importItem(scope, item, target),
	);
}
