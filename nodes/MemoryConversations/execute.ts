import type { IDataObject, IExecuteFunctions, INodeExecutionData } from 'n8n-workflow';

import { noteInboxChange } from '../../core/operations/changes';
import { followMerge } from '../../core/users/merged-keys';
import { failedItem } from '../shared/errors';
import { openWiredMemory } from '../shared/memory/scope-input';
import { oneOf } from '../shared/parameters';
import { runReportingExistence } from './absent';
import { operation, type OperationName } from './operation-property';
import { OPERATIONS } from './operations';
import { Request } from './request';

/** An open inbox notices new messages and pauses by itself, and has to be told of these. */
const TOLD_TO_INBOX: OperationName[] = [
	'delete',
	'deleteFact',
	'eraseUser',
	'linkConversation',
	'mergeUser',
	'repairAuthors',
	'replaceReply',
	'setDetails',
	'setFact',
	'setSummary',
	'undo',
];

export async function execute(ctx: IExecuteFunctions): Promise<INodeExecutionData[][]> {
	const names = operation.options.map(({ value }) => value);
	const name = oneOf(ctx.getNodeParameter('operation', 0), 'Operation', names);
	const results: INodeExecutionData[] = [];
	for (const item of ctx.getInputData().keys()) {
		try {
			const wired = await openWiredMemory(ctx, item);
			const { scope } = wired;
			// Erase User follows a merge by itself, so that it can be repeated with the same key.
			if (scope.user && name !== 'eraseUser') await followMerge(scope, scope.user);
			const output = await runReportingExistence(
				name,
				new Request(ctx, item, wired),
				OPERATIONS[name],
			);
			if (TOLD_TO_INBOX.includes(name)) await noteInboxChange(scope);
			for (const json of [output].flat() as IDataObject[])
				results.push({ json, pairedItem: { item } });
		} catch (error) {
			results.push(failedItem(ctx, error, item));
		}
	}
	return [results];
}
